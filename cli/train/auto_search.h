#ifndef MUSTER_CLI_TRAIN_AUTO_SEARCH_H_
#define MUSTER_CLI_TRAIN_AUTO_SEARCH_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "muster/v1/job.pb.h"
#include "muster/v1/node.pb.h"
#include "trainer/options.h"

namespace muster::cli {

// Makes a training job a sweep over the model and the learning rate, or over
// the one that `options` leave open. Its trials share the budget by how many
// the nodes have room for now. Returns a sentence that says so.
absl::StatusOr<std::string> MakeAutoSearch(const trainer::Options& options,
                                           bool idx,
                                           std::span<const v1::Node> nodes,
                                           v1::JobSpec& spec);

}  // namespace muster::cli

#endif  // MUSTER_CLI_TRAIN_AUTO_SEARCH_H_
