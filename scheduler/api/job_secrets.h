#ifndef MUSTER_SCHEDULER_API_JOB_SECRETS_H_
#define MUSTER_SCHEDULER_API_JOB_SECRETS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "muster/v1/job.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Reads the secrets that come with a submission, and those that it takes over
// from an earlier job, and takes them out of `spec`. Nothing if there are none.
absl::StatusOr<std::optional<OwnSecrets>> TakeOwnSecrets(Store& store,
                                                         Catalog& catalog,
                                                         const Caller& caller,
                                                         v1::JobSpec& spec);

// For a job that takes the files of `source`, which may hold that one's
// secrets: has those masked too. Both are the caller's.
void InheritMasks(Catalog& catalog, AccessStore& access_store,
                  const Caller& caller, const JobSpec& source,
                  std::optional<OwnSecrets>& secrets);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_JOB_SECRETS_H_
