#ifndef MUSTER_SCHEDULER_API_SUBMIT_RULES_H_
#define MUSTER_SCHEDULER_API_SUBMIT_RULES_H_

#include <string>
#include <vector>

#include "scheduler/auth/throttle.h"

namespace muster::scheduler {

// What the admin allows a submission.
struct SubmitRules {
  UserQuota quota;
  bool sends_mail = false;
  std::vector<std::string> webhook_hosts;  // In lower case.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SUBMIT_RULES_H_
