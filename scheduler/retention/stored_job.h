// What each job keeps in the store.
#ifndef MUSTER_SCHEDULER_RETENTION_STORED_JOB_H_
#define MUSTER_SCHEDULER_RETENTION_STORED_JOB_H_

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "muster/v1/file.pb.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// The property of a job, or of an array for all its elements, that `muster
// remove` sets. Its value is the user's name.
inline constexpr char kRemovedProperty[] = "removed";
// Those of a job that say what exactly its image or its packages were.
inline constexpr char kPinPrefix[] = "pin/";
// Those of the cluster that name environments, with the manifest's digest, a
// space, and the time of their making in seconds.
inline constexpr char kEnvironmentPrefix[] = "environment/";

struct StoredJob {
  // The manifests of all its attempts' outputs.
  std::set<std::string> Outputs() const;
  // The files of its logs that are archived.
  std::vector<v1::FileEntry> ArchivedLogs(LogKind kind) const;

  const Job& job;
  std::span<const Property> properties;
  bool is_removed = false;
};

// Visits the jobs of a query, newest first.
absl::Status ForEachStoredJob(
    Store& store, Catalog& catalog, JobQuery query,
    absl::FunctionRef<absl::Status(const StoredJob&)> visit);

// When it began to age: elements age with their array, whose results they are.
// A job that is pinned does not age.
absl::StatusOr<std::optional<absl::Time>> EndOfWhole(Store& store,
                                                     const Job& job);

// Jobs that ended before it have expired.
absl::StatusOr<absl::Time> TrustedHorizon(Catalog& catalog);

// FAILED_PRECONDITION, in words for the user, if the job has lost its files.
// The second is only for one that was removed, and so has lost its metrics too.
absl::Status CheckNotExpired(Store& store, Catalog& catalog, const Job& job);
absl::Status CheckNotRemoved(Catalog& catalog, const Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_RETENTION_STORED_JOB_H_
