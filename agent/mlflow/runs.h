// MLflow's calls about runs. Metrics and parameters go to the task's events
// file.
#ifndef MUSTER_AGENT_MLFLOW_RUNS_H_
#define MUSTER_AGENT_MLFLOW_RUNS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/mlflow/records.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// `name` is like "runs/create". UNIMPLEMENTED for one that is not known here.
// Malformed arguments throw.
absl::StatusOr<nlohmann::json> AnswerForRuns(const MlflowRecords& records,
                                             std::string_view name,
                                             const nlohmann::json& arguments);

// A number that is made from the start of a run's id, or of any other hex.
std::string ExperimentIdOf(std::string_view hex);

// The part of `places` that a search asks for, with the token of the next.
std::span<const size_t> PageOf(std::span<const size_t> places,
                               const nlohmann::json& arguments,
                               nlohmann::json& reply);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_RUNS_H_
