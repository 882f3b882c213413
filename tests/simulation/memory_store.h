#ifndef MUSTER_TESTS_SIMULATION_MEMORY_STORE_H_
#define MUSTER_TESTS_SIMULATION_MEMORY_STORE_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/store/store.h"
#include "tests/simulation/common.h"

namespace muster::simulation {

// A Store that keeps the real stored records, in memory.
class MemoryStore final : public core::Store {
 public:
  const std::string& cluster_id() const override { return cluster_id_; }
  absl::StatusOr<core::SavedState> Load() override;
  absl::Status Commit(std::span<const core::Changes* const> batches) override;
  absl::StatusOr<std::optional<core::Job>> FindJob(core::JobId id) override;
  absl::StatusOr<std::optional<core::JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) override;
  absl::StatusOr<std::vector<core::Job>> ListJobs(
      const core::JobQuery& query) override;
  absl::Status WriteBackup(const Path& /*file*/) override {
    return absl::UnimplementedError("a store in memory has no file to copy");
  }

 private:
  struct Row {
    std::string owner;
    std::string request_id;
    core::JobId spec_id = {};
    std::string spec;
    std::string progress;
  };

  const std::string cluster_id_ = "simulated";
  std::map<core::JobId, Row> jobs_;
  std::map<std::string, std::string> nodes_;
  std::map<std::string, std::string> queues_;
  std::map<std::string, std::string> users_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_MEMORY_STORE_H_
