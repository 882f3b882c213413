#ifndef MUSTER_CLI_SLURM_JOB_IDS_H_
#define MUSTER_CLI_SLURM_JOB_IDS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"

namespace muster::slurm {

// Muster's ids for "12", "12_3" or "12_[1-4]". An array's own stands for all of
// it.
absl::StatusOr<std::vector<int64_t>> ResolveJobIds(const cli::Client& client,
                                                   std::string_view text);

// Splits "12,13_[1,3]" at the commas outside brackets.
std::vector<std::string> SplitJobList(std::string_view list);

absl::StatusOr<std::vector<v1::Job>> ListUnfinished(const cli::Client& client);

// By the settings and the variables that `muster` goes by.
absl::StatusOr<cli::Client> ConnectToCluster();

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_JOB_IDS_H_
