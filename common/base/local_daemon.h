#ifndef MUSTER_COMMON_BASE_LOCAL_DAEMON_H_
#define MUSTER_COMMON_BASE_LOCAL_DAEMON_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/account.h"
#include "common/base/file.h"

namespace muster {

// In a scheduler's state: the folder of its pools' own agents, and a file in
// that which is there while any pool has a machine.
inline constexpr char kPoolsFolder[] = "pools";
inline constexpr char kHasMachinesMark[] = ".rented";

// A scheduler or an agent that runs detached. Whether it runs is told by
// the lock on its state directory; its pid file is for people and scripts.
class LocalDaemon {
 public:
  // Its log and its pid file are named after `stem`.
  LocalDaemon(std::string program, Path directory, Path stem)
      : program_(std::move(program)),
        directory_(std::move(directory)),
        stem_(std::move(stem)) {}
  static LocalDaemon Scheduler(const Path& root);
  static LocalDaemon Agent(const Path& root, int number);

  const Path& directory() const { return directory_; }
  bool IsRunning() const;

  // NAME=value entries, beside the caller's own.
  void SetVariables(std::vector<std::string> variables) {
    variables_ = std::move(variables);
  }

  // Starts it, detached, unless it runs or this object has started it. Fails,
  // with the daemon's own words, if the one that was started has exited.
  absl::Status Ensure(std::vector<std::string> flags,
                      const std::optional<UnixAccount>& account = std::nullopt);

  // Returns once it is gone.
  absl::Status Stop();

 private:
  Path LogFile() const { return stem_.native() + ".log"; }
  Path PidFile() const { return stem_.native() + ".pid"; }

  std::string program_;
  Path directory_;
  Path stem_;
  std::vector<std::string> variables_;
  std::optional<pid_t> child_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_LOCAL_DAEMON_H_
