#ifndef MUSTER_SCHEDULER_AUTH_AUDIT_LOG_H_
#define MUSTER_SCHEDULER_AUTH_AUDIT_LOG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/file.h"

namespace muster::scheduler {

// As muster.v1.AuditEntry.
struct AuditEntry {
  absl::Time time;
  std::string user;
  std::string action;
  std::string subject;
  std::string result;
};

// A file of JSON lines, which may be moved away at any time. Safe for any
// number of threads.
class AuditLog {
 public:
  struct Page {
    std::vector<AuditEntry> entries;  // Newest first.
    int64_t start = 0;                // Where the next page ends.
  };

  explicit AuditLog(Path path) : path_(std::move(path)) {}

  absl::Status Append(const AuditEntry& entry, Durability durability) const;
  // The entries before the offset `end`. Lines that cannot be read are skipped.
  absl::StatusOr<Page> Read(int64_t end, int limit) const;

 private:
  const Path path_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_AUDIT_LOG_H_
