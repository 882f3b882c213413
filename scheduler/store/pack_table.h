#ifndef MUSTER_SCHEDULER_STORE_PACK_TABLE_H_
#define MUSTER_SCHEDULER_STORE_PACK_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/store/v1/records.pb.h"
#include "scheduler/store/database.h"

namespace muster::scheduler {

// It is the time of the pack's making, in microseconds since 1970, or a bit
// more.
using PackId = int64_t;
using PackRecord = store::v1::Pack;

// The rows that say what each stored object holds. One thread at a time may use
// it, and it fails as Store does.
class PackTable {
 public:
  explicit PackTable(std::unique_ptr<SqlConnection> connection)
      : connection_(std::move(connection)) {}

  // Oldest first.
  absl::Status ForEach(
      absl::FunctionRef<void(PackId, const PackRecord&)> visit);
  absl::StatusOr<bool> IsEmpty();
  // NOT_FOUND if there is none.
  absl::StatusOr<PackRecord> Find(PackId id);
  absl::Status Add(const std::map<PackId, PackRecord>& packs);
  absl::Status Remove(std::span<const PackId> ids);

 private:
  std::unique_ptr<SqlConnection> connection_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_PACK_TABLE_H_
