#ifndef MUSTER_SCHEDULER_API_RIGHTS_H_
#define MUSTER_SCHEDULER_API_RIGHTS_H_

// What a user may do with others' jobs and files. Each check is
// PERMISSION_DENIED, in words for the user.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/core/job.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

inline bool MayRead(const Caller& caller, const Job& job) {
  return caller.MayChange(job.owner) ||
         (!job.spec->message.private_() && caller.BelongsTo(job.spec->queue));
}

bool MayRead(const Caller& caller, const Dataset& dataset);

// With the rights that a job's owner has now.
Caller OwnerOf(AccessStore& access_store, const Job& job);

// Its logs, metrics and files.
absl::Status CheckMayRead(Store& store, const Caller& caller, int64_t job);
absl::Status CheckMayChange(Store& store, const Caller& caller, int64_t job);
absl::Status CheckBelongs(const Caller& caller, const std::string& queue);
// Whether the caller may name this manifest. NOT_FOUND if not, as if it were
// not here.
absl::Status CheckHasFolder(Uploads& uploads, const Caller& caller,
                            const std::string& digest);

// Leaves of a job that the caller may not read what everyone sees, and
// hides the credentials among another user's variables.
void Restrict(const Caller& caller, v1::Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_RIGHTS_H_
