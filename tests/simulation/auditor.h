#ifndef MUSTER_TESTS_SIMULATION_AUDITOR_H_
#define MUSTER_TESTS_SIMULATION_AUDITOR_H_

#include <map>
#include <string>

#include "scheduler/store/store.h"
#include "tests/simulation/common.h"
#include "tests/simulation/sharing_auditor.h"

namespace muster::simulation {

// Holds every commit, and the end of a run, to the scheduler's promises.
class Auditor {
 public:
  explicit Auditor(const Truth& truth) : truth_(truth) {}

  void Acknowledged(const std::string& request_id, core::JobId id);
  void Committed(const core::Changes& changes);
  void AtEnd(core::Store& store) const;

  // As last committed.
  const std::map<core::JobId, core::Job>& jobs() const { return jobs_; }

 private:
  static void CheckHistoryStands(const core::Job& before,
                                 const core::Job& after);
  static void CheckSave(const core::Job& before, const core::Job& after);
  void CheckEnding(const core::Job& job, const core::Attempt& attempt) const;
  void CheckGpus() const;

  const Truth& truth_;
  SharingAuditor sharing_;
  std::map<std::string, core::JobId> acknowledged_;
  std::map<core::JobId, core::Job> jobs_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_AUDITOR_H_
