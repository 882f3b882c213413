#ifndef MUSTER_SCHEDULER_STORE_STORE_H_
#define MUSTER_SCHEDULER_STORE_STORE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "scheduler/core/changes.h"

namespace muster::scheduler {

struct JobQuery {
  std::vector<JobState> states;  // Empty: any.
  std::string experiment;        // Empty: any.
  JobId before = JobId{INT64_MAX};
  int limit = 100;

  // No index serves these, so they may cost a look at every job.
  bool NeedsScan() const {
    return !queue.empty() || !owner.empty() || !search.empty() ||
           !name.empty() || !tags.empty() || ended_after > absl::InfinitePast();
  }
  std::string queue;
  std::string owner;
  std::string search;  // As in muster.v1.ListJobsRequest.
  absl::Time ended_after = absl::InfinitePast();  // Or not yet.
  std::string name;
  std::vector<std::string> tags;  // All of them.
};

// The scheduler's durable state. One thread commits; any number read beside it,
// and see only what was committed. A full disk is RESOURCE_EXHAUSTED, and its
// other failures are UNAVAILABLE.
class Store {
 public:
  virtual ~Store() = default;

  // Made with the store, so that an agent can tell its own cluster.
  virtual const std::string& cluster_id() const = 0;

  // UNAVAILABLE if another scheduler may be leading by now. Commit needs no
  // such check, and all else that acts for the cluster does.
  virtual absl::Status CheckLease() const { return absl::OkStatus(); }

  virtual absl::StatusOr<SavedState> Load() = 0;

  // Stores the rows of all batches, in order, or of none. They are on the disk
  // when it returns.
  virtual absl::Status Commit(std::span<const Changes* const> batches) = 0;

  // Also an element of an array that has not been made a job.
  virtual absl::StatusOr<std::optional<Job>> FindJob(JobId id) = 0;
  virtual absl::StatusOr<std::optional<JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) = 0;
  // Newest first. Stops short of the limit after about a megabyte.
  virtual absl::StatusOr<std::vector<Job>> ListJobs(const JobQuery& query) = 0;

  // Writes the state as of one instant to a new SQLite file, beside commits. A
  // store that is opened on that file knows that it is behind the times.
  virtual absl::Status WriteBackup(const Path& file) = 0;
};

// Visits the jobs of a query and of all its later pages, down to but not
// including the id `above`.
inline absl::Status ForEachJob(
    Store& store, JobQuery query, JobId above,
    absl::FunctionRef<absl::Status(const Job&)> visit) {
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<Job> page, store.ListJobs(query));
    if (page.empty()) return absl::OkStatus();
    for (const Job& job : page) {
      if (job.id <= above) return absl::OkStatus();
      RETURN_IF_ERROR(visit(job));
    }
    query.before = page.back().id;
  }
}

// Visits those of an array's elements that have been made, newest first.
inline absl::Status ForEachElement(
    Store& store, const Job& array,
    absl::FunctionRef<absl::Status(const Job&)> visit) {
  return ForEachJob(store, {.before = JobId{Number(array.LastId()) + 1}},
                    array.id, visit);
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_STORE_H_
