#ifndef MUSTER_SCHEDULER_CORE_FAILURE_STREAKS_H_
#define MUSTER_SCHEDULER_CORE_FAILURE_STREAKS_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Tells a node that fails job after job from a user whose jobs fail anywhere.
//
// A node is to blame when it could not even start three jobs in a row. When
// five jobs in a row fail on it by themselves, and soon, it is only a suspect,
// until a witness shows that such jobs do well elsewhere: an identical job, or,
// if the node was eating a queue, another one of the same batch; or any job, if
// that queue was of several scripts.
class FailureStreaks {
 public:
  struct Blame {
    std::string node;
    std::string words;
  };

  // Takes note of the job's last attempt, which has just ended.
  std::vector<Blame> Record(const ClusterState& state, const Job& job);

  bool IsSuspect(const std::string& node) const;
  void Forget(const std::string& node) { streaks_.erase(node); }

 private:
  struct Strike {
    JobId job = {};
    std::string owner;
    std::shared_ptr<const JobSpec> spec;
    absl::Time submit_time;
    absl::Duration lasted;
    bool others_waited = false;
    std::optional<std::string> node_fault;
  };
  using Streak = std::deque<Strike>;  // Of different jobs, oldest first.

  std::optional<Blame> AddStrike(const ClusterState& state, const Job& job,
                                 const Task& failed_task);
  std::vector<Blame> AddSuccess(const Job& job);
  const Job* FindRunningWitness(const ClusterState& state,
                                const std::string& node, absl::Time now) const;
  bool FailsElsewhere(const std::string& node) const;

  void ForgetFailuresOf(JobId job);
  static bool EatsMixedQueue(const Streak& streak);
  static bool Testifies(const Job& witness, const Streak& streak);
  static Blame BlameFor(const std::string& node, const Streak& streak,
                        const Job& witness);

  std::map<std::string, Streak> streaks_;  // By node.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_FAILURE_STREAKS_H_
