#ifndef MUSTER_AGENT_MLFLOW_TRACKING_H_
#define MUSTER_AGENT_MLFLOW_TRACKING_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "nlohmann/json_fwd.hpp"

namespace muster::agent {

struct TrackedTask {
  TaskDirectory directory;
  bool resumed = false;  // From a save or a checkpoint.
};

// Answers one call of MLflow's tracking API. Metrics and parameters go to the
// task's events file, and the little that a client reads back to its directory.
// UNIMPLEMENTED for a call that is not supported. One thread at a time for each
// task.
absl::StatusOr<nlohmann::json> Track(const TrackedTask& task,
                                     std::string_view method,
                                     std::string_view path,
                                     const nlohmann::json& arguments);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_TRACKING_H_
