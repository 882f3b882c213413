#ifndef MUSTER_SCHEDULER_AUTH_RULES_H_
#define MUSTER_SCHEDULER_AUTH_RULES_H_

// Who may make each call. What a call may then touch is its service's to check.

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {

struct Rule {
  enum class Who : uint8_t {
    kUsers,
    kAdmins,
    kNodes,
    kUsersAndNodes,
    kAdminsAndMonitors,
    kAdminsAndBackups,
    kInvited
  };
  // What the audit log keeps of it.
  enum class Audit : uint8_t { kNothing, kRequest, kJobIds };

  std::string_view method;
  Who who;
  Audit audit = Audit::kNothing;
  // With these, a browser could outlast its session.
  bool closed_to_browsers = false;
};

// `method` is like "/muster.v1.JobService/GetJob". Null if it has no rule.
const Rule* FindRule(std::string_view method);

// A call without a rule is closed to all.
absl::Status CheckRule(const Caller& caller, std::string_view method);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_RULES_H_
