// Turns the core's types into the bytes that a store keeps, and back.

#ifndef MUSTER_SCHEDULER_STORE_RECORDS_H_
#define MUSTER_SCHEDULER_STORE_RECORDS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "scheduler/core/account.h"
#include "scheduler/core/job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

std::string EncodeSpec(const JobSpec& spec);
// All of the job but its id, owner, request id and spec.
std::string EncodeProgress(const Job& job);
std::string EncodeNode(const NodeRecord& node);
std::string EncodeQueue(const QueueRecord& queue);
std::string EncodeUser(const UserRecord& user);
std::string EncodePool(const PoolRecord& pool);
std::string EncodePoolMachine(const PoolMachine& machine);
std::string EncodeDataset(const Dataset& dataset);

// Whether the job has no spec of its own to store.
inline bool SharesSpec(const Job& job) {
  return job.element && !job.element->is_trial && !job.element->was_changed;
}

// These return DATA_LOSS for bytes that are no record.
absl::StatusOr<JobSpec> DecodeSpec(std::string_view bytes);
absl::StatusOr<Job> DecodeJob(std::string_view spec, std::string_view progress);
absl::StatusOr<NodeRecord> DecodeNode(std::string_view bytes);
absl::StatusOr<QueueRecord> DecodeQueue(std::string_view bytes);
absl::StatusOr<UserRecord> DecodeUser(std::string_view bytes);
absl::StatusOr<PoolRecord> DecodePool(std::string_view bytes);
absl::StatusOr<PoolMachine> DecodePoolMachine(std::string_view bytes);
absl::StatusOr<Dataset> DecodeDataset(std::string_view bytes);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_RECORDS_H_
