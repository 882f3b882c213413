#ifndef MUSTER_SCHEDULER_CORE_ARRAY_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_ARRAY_CONTROLLER_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/core/attempts.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/jobs.h"

namespace muster::scheduler {

// Makes an array's elements one at a time, and counts them as they end.
class ArrayController {
 public:
  ArrayController(const ClusterState& state, Jobs& jobs, Attempts& attempts)
      : state_(state), jobs_(jobs), attempts_(attempts) {}

  // As Jobs::FindLive, but it makes an array's element if need be.
  Job* FindOrMake(JobId id);
  std::vector<JobId> LiveElements(const Job& array) const;
  // Has the first element that is yet to be made wait on behalf of the rest.
  void MakeFront(Job& array);
  // If this element is its array's front, the next one takes that over.
  void PassFront(const Job& element);
  void NoteStart(const Job& element);
  // For one that has ended. If it is the first not to succeed, `on_first_miss`
  // is given its array.
  void CountElement(const Job& element,
                    absl::FunctionRef<void(const Job&)> on_first_miss);

  // Any job, array or element. One whose outcome is already decided keeps it,
  // but is not tried again.
  void Cancel(JobId id, std::string cancellation);
  // For the cause that Job::CancellationOfElements gives.
  void CancelArray(Job& array);

 private:
  Job& MakeElement(Job& array, JobId id);

  const ClusterState& state_;
  Jobs& jobs_;
  Attempts& attempts_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ARRAY_CONTROLLER_H_
