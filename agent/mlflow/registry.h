#ifndef MUSTER_AGENT_MLFLOW_REGISTRY_H_
#define MUSTER_AGENT_MLFLOW_REGISTRY_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/mlflow/records.h"
#include "agent/tasks/node_context.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// MLflow's model registry, for one task. A registered model is a data set, and
// its versions are that data set's. Descriptions, tags, stages and aliases last
// only as long as the task. UNAVAILABLE while the scheduler is away.
class ModelRegistry {
 public:
  // `lock` guards the task's records, and is not held while files travel.
  ModelRegistry(const MlflowRecords& records, absl::Mutex& lock,
                TransferClient& transfer_client)
      : records_(records), lock_(lock), transfer_client_(transfer_client) {}

  static bool Answers(std::string_view name) {
    return name.starts_with("registered-models/") ||
           name.starts_with("model-versions/");
  }
  // Malformed arguments throw.
  absl::StatusOr<nlohmann::json> Answer(std::string_view method,
                                        std::string_view name,
                                        const nlohmann::json& arguments);

  // For an address below registry/: the manifest, if the task was told of it.
  static absl::StatusOr<std::string> FindManifest(const MlflowRecords& records,
                                                  std::string_view digest);

 private:
  wire::TaskId Task() const;
  // Oldest first.
  absl::StatusOr<nlohmann::json> Versions(const std::string& name);
  absl::StatusOr<nlohmann::json> FindVersion(const std::string& name,
                                             const std::string& number);
  absl::StatusOr<nlohmann::json> Show(const std::string& name,
                                      const api::Dataset& version);
  absl::StatusOr<nlohmann::json> Register(const nlohmann::json& arguments);
  absl::StatusOr<nlohmann::json> Latest(const nlohmann::json& arguments);
  absl::StatusOr<nlohmann::json> SearchVersions(
      const nlohmann::json& arguments);
  // Merges `facts` into what the task remembers under `key`, and returns all
  // that.
  absl::StatusOr<nlohmann::json> Remember(std::string_view key,
                                          const nlohmann::json& facts);

  const MlflowRecords& records_;
  absl::Mutex& lock_;
  TransferClient& transfer_client_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_REGISTRY_H_
