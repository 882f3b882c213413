#ifndef MUSTER_SCHEDULER_CORE_DEPENDENCY_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_DEPENDENCY_CONTROLLER_H_

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "scheduler/core/array_controller.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/jobs.h"

namespace muster::scheduler {

// Keeps jobs waiting for the starts and ends of others, and cancels those that
// wait in vain.
class DependencyController {
 public:
  DependencyController(const ClusterState& state, Jobs& jobs,
                       ArrayController& arrays)
      : state_(state), jobs_(jobs), arrays_(arrays) {}

  // ABORTED if a dependency is neither live nor among the `endings`.
  absl::Status Check(const Submission& submission) const;
  // What a singleton waits for.
  std::vector<JobId> NamesakesOf(const Submission& submission) const;
  // For a new job.
  void Await(Job& job, const Submission& submission);

  void NoteStart(const Job& started);
  void NoteEnding(const Job& ended);
  // One of its elements has failed or was cancelled.
  void NoteMiss(const Job& array);

 private:
  // Cancels the job if it needs the array to succeed, and that no longer can.
  void GiveUpOnArray(Job& job, const Job& array);
  void Resolve(Job& job, JobId dependency, JobState ending);
  // For a job that has not ended. It is true of an array with no element left
  // to start.
  bool HasStarted(const Job& job) const;
  void ResolveStart(const Job& other);
  // The elements of a live array that have ended, by index.
  std::map<int, JobState> EndedElements(const Job& array,
                                        const Submission& submission) const;
  // The other array's element of this index has ended so.
  void ResolveElement(Job& array, int index, JobId other, JobState ending);
  // The other array has ended so, which decides for the elements that are left.
  void ResolveRest(Job& array, JobId other, JobState ending);
  void Free(Job& job, JobId dependency);

  const ClusterState& state_;
  Jobs& jobs_;
  ArrayController& arrays_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_DEPENDENCY_CONTROLLER_H_
