#ifndef MUSTER_CLI_LOCAL_LOCAL_DAEMON_H_
#define MUSTER_CLI_LOCAL_LOCAL_DAEMON_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::cli {

// The scheduler or an agent of the local cluster. Whether it runs is told by
// the lock on its state directory; its pid file is for people and scripts.
class LocalDaemon {
 public:
  static LocalDaemon Scheduler(const Path& root);
  static LocalDaemon Agent(const Path& root, int number);

  const Path& directory() const { return directory_; }
  bool IsRunning() const;

  // Starts it, detached, unless it runs or this object has started it. Fails,
  // with the daemon's own words, if the one that was started has exited.
  absl::Status Ensure(std::vector<std::string> flags);

  // Returns once it is gone.
  absl::Status Stop();

 private:
  LocalDaemon(std::string program, Path directory, Path stem)
      : program_(std::move(program)),
        directory_(std::move(directory)),
        stem_(std::move(stem)) {}

  Path LogFile() const { return stem_.native() + ".log"; }
  Path PidFile() const { return stem_.native() + ".pid"; }

  std::string program_;
  Path directory_;
  Path stem_;
  std::optional<pid_t> child_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_LOCAL_LOCAL_DAEMON_H_
