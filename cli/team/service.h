#ifndef MUSTER_CLI_TEAM_SERVICE_H_
#define MUSTER_CLI_TEAM_SERVICE_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/local_daemon.h"

namespace muster::cli {

// The scheduler or the agent of a team's cluster, on this machine. For root
// without MUSTER_HOME it is the system's: in /etc/muster and /var/lib/muster,
// and under systemd where that runs. Otherwise it runs detached, from the
// folder `team` of the caller's Muster home.
class Service {
 public:
  using Config = std::map<std::string, std::string>;  // By the flags' names.

  static Service Scheduler() { return Service("scheduler"); }
  static Service Agent() { return Service("agent"); }

  const std::string& name() const { return name_; }
  const Path& directory() const { return daemon_.directory(); }
  const Path& settings_directory() const { return settings_directory_; }
  Path ConfigFile() const { return settings_directory_ / (name_ + ".yaml"); }
  bool IsSetUp() const { return Exists(ConfigFile()); }
  bool IsRunning() const { return daemon_.IsRunning(); }
  // Says what becomes of it when the machine restarts, and where its log is.
  std::string DescribeKeeping() const;

  // Makes its folders, and the account that a system's scheduler runs as.
  absl::Status Prepare() const;
  // Whom it runs as, if not the caller.
  absl::StatusOr<std::optional<UnixAccount>> Account() const;

  absl::StatusOr<Config> ReadConfig() const;
  // A file that says the same is left as it is, with its comments.
  absl::Status WriteConfig(const Config& config) const;

  // Its environment, as a .env file that only the caller can read. Empty is
  // none.
  std::string ReadVariables() const;
  absl::Status WriteVariables(std::string_view text) const;

  // Has the daemon read its settings, and start nothing.
  absl::Status CheckConfig() const;

  // Returns once it serves, stands by or has joined. DEADLINE_EXCEEDED if it
  // runs and has not.
  absl::Status Start();
  absl::Status Stop();

 private:
  explicit Service(std::string name);

  bool IsScheduler() const { return name_ == "scheduler"; }
  std::string Program() const { return "muster-" + name_; }
  Path VariablesFile() const { return settings_directory_ / (name_ + ".env"); }
  absl::Status StartUnit() const;

  std::string name_;
  Path settings_directory_;
  LocalDaemon daemon_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_TEAM_SERVICE_H_
