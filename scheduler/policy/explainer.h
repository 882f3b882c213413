#ifndef MUSTER_SCHEDULER_POLICY_EXPLAINER_H_
#define MUSTER_SCHEDULER_POLICY_EXPLAINER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/policy.h"
#include "scheduler/policy/growth.h"
#include "scheduler/policy/order.h"
#include "scheduler/policy/pass.h"

namespace muster::scheduler {

// Says why a finished pass left a job waiting, by that pass's own rules and
// reservations.
class Explainer {
 public:
  Explainer(const ClusterState& state, const WaitingLines& lines,
            const std::set<JobId>& overdue, const Growth& growth, Pass& pass)
      : state_(state),
        lines_(lines),
        overdue_(overdue),
        growth_(growth),
        pass_(pass) {}

  WaitReason Explain(const Job& job);
  WaitForecast Forecast(const Job& job);

 private:
  // What holds for a whole line.
  struct Obstacle {
    // It has no words yet for a want of resources.
    WaitReason reason;
    // The one that its jobs are behind. It may be null.
    const Reservation* reservation = nullptr;
    std::string shortage;  // Empty until it is asked for.
  };

  WaitingJob WaitingJobOf(JobId id) const;
  WaitingJob FirstInLineOf(const Job& job) const;
  Obstacle& ObstacleOf(const Job& job);
  Obstacle FindObstacle(const Job& job) const;
  // This takes a look at every node, and most answers can do without.
  const std::string& ShortageOf(const Job& job);
  std::string DescribeShortage(const WaitingJob& waiting_job) const;
  std::string Behind(JobId id) const;
  // Such jobs are in the waiting job's way no more than if they were held.
  bool IsHeldByOtherLimit(const Line& line,
                          const WaitingJob& waiting_job) const;
  Rank RankOfJob(const Line& line, const Line::Turn& turn) const;
  // Returns the first few hundred, in order.
  std::vector<Rank> FindJobsAhead(const Job& job, WaitForecast& forecast) const;

  const ClusterState& state_;
  const WaitingLines& lines_;
  const std::set<JobId>& overdue_;
  const Growth& growth_;
  Pass& pass_;
  std::map<const Line*, Obstacle> obstacles_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_EXPLAINER_H_
