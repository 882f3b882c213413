#ifndef MUSTER_SCHEDULER_AUTH_CALLER_H_
#define MUSTER_SCHEDULER_AUTH_CALLER_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/time/time.h"

namespace muster::scheduler {

// Whom a call's token stands for.
struct Caller {
  enum class Role : uint8_t { kUser, kNode, kMonitor, kInvited, kBackup };

  bool BelongsTo(const std::string& queue) const {
    return is_admin || queues.contains(queue);
  }
  bool MayChange(const std::string& owner) const {
    return is_admin || (role == Role::kUser && name == owner);
  }
  bool IsThrottled() const { return is_of_team && role == Role::kUser; }
  // The nodes of a one-person cluster share a token, which has no name.
  bool IsNode(const std::string& node) const {
    return role == Role::kNode && (name.empty() || name == node);
  }

  Role role = Role::kUser;
  std::string name;
  std::string token_digest;
  absl::Time expire_time = absl::InfiniteFuture();
  bool is_browser = false;
  bool is_admin = false;
  bool is_of_team = false;
  std::string account;
  std::set<std::string> queues;
  // Tells one client of theirs from another, and so holds what it has uploaded.
  std::string connection;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_CALLER_H_
