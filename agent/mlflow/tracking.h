#ifndef MUSTER_AGENT_MLFLOW_TRACKING_H_
#define MUSTER_AGENT_MLFLOW_TRACKING_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "agent/mlflow/records.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// Answers one call of MLflow's tracking API, whose `name` is like
// "runs/create". UNIMPLEMENTED for one that is not supported. Malformed
// arguments throw.
absl::StatusOr<nlohmann::json> Track(const MlflowRecords& records,
                                     std::string_view method,
                                     std::string_view name,
                                     const nlohmann::json& arguments);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_TRACKING_H_
