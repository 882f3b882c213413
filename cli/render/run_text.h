// A job's MLflow runs.
#ifndef MUSTER_CLI_RENDER_RUN_TEXT_H_
#define MUSTER_CLI_RENDER_RUN_TEXT_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "muster/v1/experiment_service.pb.h"

namespace muster::cli {

// Nested runs stand below their parents. Empty without any.
std::string RenderRuns(std::span<const v1::Run> runs);

// By its id, by the end of that as the table has it, or by its name.
absl::StatusOr<v1::Run> FindRun(std::span<const v1::Run> runs,
                                const std::string& typed, int64_t job);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_RUN_TEXT_H_
