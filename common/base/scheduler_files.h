#ifndef MUSTER_COMMON_BASE_SCHEDULER_FILES_H_
#define MUSTER_COMMON_BASE_SCHEDULER_FILES_H_

#include <algorithm>
#include <string_view>

namespace muster {

// In the state directory of a team's scheduler, for `muster backup` on its
// machine. Its lines are the address, a token that is good for nothing else,
// and the file of the authority, if that is not a public one.
inline constexpr char kBackupAccessFile[] = "backup-access";

// Whether this, at the top of a scheduler's state directory, is the
// scheduler's. The folder is also its account's home, where programs such as a
// cloud's client keep their credentials.
inline bool IsSchedulersState(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "admin.token", "agent.token", "audit.jsonl", kBackupAccessFile,
      "blobs",       "checkpoints", "cluster-id",  "lock",
      "logs",        "mirrored",    "packs",       "pools",
      "standby",     "tls"};
  return name.starts_with("muster.db") || std::ranges::count(kNames, name) > 0;
}

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_SCHEDULER_FILES_H_
