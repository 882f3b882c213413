#ifndef MUSTER_SCHEDULER_API_RIGHTS_H_
#define MUSTER_SCHEDULER_API_RIGHTS_H_

// What a user may do with others' jobs and files. Each check is
// PERMISSION_DENIED, in words for the user.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

inline bool MayRead(const Caller& caller, const std::string& owner,
                    const std::string& queue) {
  return caller.MayChange(owner) || caller.BelongsTo(queue);
}

// Its logs, metrics and files.
absl::Status CheckMayRead(const Backend& backend, const Caller& caller,
                          int64_t job);
absl::Status CheckMayChange(const Backend& backend, const Caller& caller,
                            int64_t job);
absl::Status CheckBelongs(const Caller& caller, const std::string& queue);
// Whether the caller may name this manifest. NOT_FOUND if not, as if it were
// not here.
absl::Status CheckHasFolder(const Backend& backend, const Caller& caller,
                            const std::string& digest);

// Leaves of a job that the caller may not read what everyone sees.
void Restrict(const Caller& caller, v1::Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_RIGHTS_H_
