// What the agent remembers of one task's runs and models. It is the little that
// a client reads back; the job's own record is its events file and its outputs.
#ifndef MUSTER_AGENT_MLFLOW_RECORDS_H_
#define MUSTER_AGENT_MLFLOW_RECORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// The caller of MLflow's API.
struct TrackedTask {
  TaskDirectory directory;
  int rank = 0;
  bool resumed = false;  // From a save or a checkpoint.
};

// Each is a JSON object, and an empty one if there is none. One thread at a
// time may change a task's.
class MlflowRecords {
 public:
  explicit MlflowRecords(const TrackedTask& task) : task_(task) {}

  absl::StatusOr<nlohmann::json> Load(const std::string& id) const;
  absl::Status Save(const std::string& id, const nlohmann::json& record) const;
  // Those that have this key.
  std::vector<nlohmann::json> AllWith(const char* key) const;

  // Appends whole lines to the events file.
  absl::Status Report(std::string_view lines) const;
  // Reports some of a run's `name`, `parent`, `status` and `folder`.
  absl::Status Describe(const std::string& run,
                        const nlohmann::json& about) const;

  const TrackedTask& task() const { return task_; }

 private:
  const TrackedTask& task_;
};

// Empty if the object lacks it. Throws if it is not text.
inline std::string TextOf(const nlohmann::json& object, const char* key) {
  return object.value(key, "");
}

// As MLflow's lists of tags and parameters.
nlohmann::json AsKeysAndValues(const nlohmann::json& object);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_RECORDS_H_
