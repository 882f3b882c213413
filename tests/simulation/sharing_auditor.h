#ifndef MUSTER_TESTS_SIMULATION_SHARING_AUDITOR_H_
#define MUSTER_TESTS_SIMULATION_SHARING_AUDITOR_H_

#include <map>
#include <string>

#include "scheduler/core/cluster.h"
#include "tests/simulation/common.h"

namespace muster::simulation {

// Holds each attempt that starts or is preempted to the rules of queues, users,
// arrays and dependencies. It keeps its own books, from the committed rows.
class SharingAuditor {
 public:
  using Jobs = std::map<core::JobId, core::Job>;

  // `jobs` has the changes already, and `started` are those that gained an
  // attempt by them.
  void Committed(const core::Changes& changes, const Jobs& jobs,
                 const std::vector<core::JobId>& started);

  // Right after a pass: no job waits within its queue's guarantee for a GPU
  // that a borrower keeps.
  static void CheckGuaranteesAreReclaimed(const core::Cluster& cluster);

 private:
  void CheckLimits(const core::Job& job, const Jobs& jobs);
  static void CheckDependencies(const core::Job& job, const Jobs& jobs);
  static void CheckArrayEnded(const core::Job& array, const Jobs& jobs);

  std::map<std::string, core::QueueRecord> queues_;
  std::map<std::string, core::UserLimits> limits_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_SHARING_AUDITOR_H_
