#ifndef MUSTER_CLI_RENDER_DIFF_TEXT_H_
#define MUSTER_CLI_RENDER_DIFF_TEXT_H_

#include <string>

#include "muster/v1/experiment_service.pb.h"

namespace muster::cli {

// A table for each section, and then the patches.
std::string RenderDifferences(int64_t a, int64_t b,
                              const v1::DiffJobsResponse& diff);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_DIFF_TEXT_H_
