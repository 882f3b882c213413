// MLflow's filters and orders, over a task's runs or models.
#ifndef MUSTER_AGENT_MLFLOW_SEARCH_H_
#define MUSTER_AGENT_MLFLOW_SEARCH_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// Each item has its `attributes`, and may have `metrics`, `params` and `tags`,
// all objects by name. Returns the places of those that match, in the order
// wanted, and otherwise newest first by the attribute `time`.
absl::StatusOr<std::vector<size_t>> Search(
    std::span<const nlohmann::json> items, std::string_view filter,
    std::span<const std::string> order_by);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_SEARCH_H_
