#ifndef MUSTER_SCHEDULER_CORE_ACCOUNTS_H_
#define MUSTER_SCHEDULER_CORE_ACCOUNTS_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "scheduler/core/account.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// Owns the queues and the users: what each may use, and what it does. Running
// jobs are not stopped for a lower limit.
class Accounts {
 public:
  Accounts(ClusterState& state, NodeIndex& index, PassTimer& passes)
      : state_(state), own_(state), index_(index), passes_(passes) {}

  void Load(const SavedState& saved);
  void TakeChanges(Changes& changes);

  void SetQueue(QueueRecord record);
  // FAILED_PRECONDITION while it has live jobs.
  absl::Status RemoveQueue(std::string_view name);
  void SetLimits(const std::string& user, UserLimits limits);

  // Fills in the queue's time limit, and refuses what is above a limit.
  absl::Status ApplyQueueAndLimits(JobSpec& spec, const User& owner) const;
  User& UserNamed(const std::string& name);
  Queue& QueueNamed(const std::string& name) { return own_.queues.at(name); }
  // An array has an account while it lives.
  void OpenArray(JobId id) { own_.array_use[id]; }
  void CloseArray(JobId id) { own_.array_use.erase(id); }
  // Negative amounts are given back.
  void Charge(Running& running, const Use& more);

 private:
  void AddUpQueues();

  const ClusterState& state_;
  AccountsState& own_;
  NodeIndex& index_;
  PassTimer& passes_;
  std::set<std::string> changed_queues_;
  std::set<std::string> changed_users_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ACCOUNTS_H_
