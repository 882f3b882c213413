#ifndef MUSTER_SCHEDULER_SERVER_SETTINGS_H_
#define MUSTER_SCHEDULER_SERVER_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/home.h"
#include "common/base/units.h"
#include "common/options/command_line.h"
#include "common/s3/s3.h"
#include "scheduler/auth/throttle.h"
#include "scheduler/core/cluster.h"
#include "scheduler/notify/notifier.h"
#include "scheduler/server/grpc_server.h"
#include "scheduler/web/web_server.h"

namespace muster::scheduler {

inline constexpr char kSqlite[] = "sqlite";

// As `muster-scheduler --help` has them.
struct Settings {
  Path state_directory = StateDirectory() / "scheduler";
  std::string database;
  Path shared_directory;
  std::optional<S3Url> blobs;
  std::vector<Address> heads;
  absl::Duration lease = absl::Seconds(3);
  ListenOptions listen;
  std::vector<std::string> hosts;
  WebOptions web;
  int64_t log_limit_bytes = 256 * kMiB;
  absl::Duration retention = absl::InfiniteDuration();
  Timeouts timeouts;
  UserQuota quota;
  NotifySettings notify;
  std::string admin_to_invite;
  std::string move_to;
};

CommandLine DescribeCommandLine(Settings& settings);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_SETTINGS_H_
