#ifndef MUSTER_AGENT_HEALTH_HEALTH_MONITOR_H_
#define MUSTER_AGENT_HEALTH_HEALTH_MONITOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/discovery/node_info.h"
#include "agent/health/gpu_faults.h"
#include "common/base/file.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Looks for what keeps the node from working: GPUs that are broken or that
// others hold, and a full disk. It also reads how busy the GPUs are. Safe for
// any number of threads.
class HealthMonitor {
 public:
  struct Options {
    Path tasks_directory;
    // Processes outside Muster hold a GPU if they use more of it than this.
    int64_t gpu_tolerance_bytes = 0;
    // Sorted. It must not block.
    std::function<std::vector<std::string>()> cached_inputs;
    // Nor must this.
    std::function<int64_t()> disk_room_bytes;
    std::function<bool()> is_shutting_down;
  };
  using Listener = std::function<void(const v1::Health&)>;

  HealthMonitor(NodeInfo info, Options options)
      : node_info_(std::move(info)), options_(std::move(options)) {}

  // Tells the listener of the health now, and from then on of every change. The
  // monitor must last as long as the process.
  void Start(Listener listener);

  // For a task that is about to start. Fails if it cannot have these GPUs.
  absl::Status CheckAvailable(const std::vector<std::string>& uuids);

  // While a task uses a GPU, processes that cannot be seen are taken for its
  // own. When it is done, the listener hears of any fault before this returns.
  void BeginUse(const std::vector<std::string>& uuids);
  void EndUse(const std::vector<std::string>& uuids);

  // The listener hears of any change before this returns.
  void LookAgain();

  // The health is to say which of these Unix accounts jobs can run as.
  void WantAccounts(std::vector<std::string> names);
  std::vector<std::string> MissingAccounts();
  // One that was there may be gone.
  void LookForAccountsAgain();

  // Of the GPUs in use, by UUID.
  struct Readings {
    int64_t round = 0;  // Rises when they are taken anew.
    std::map<std::string, GpuReading> gpus;
  };
  Readings LastReadings();

 private:
  // The driver is asked on one thread alone, since a broken GPU can hang it.
  [[noreturn]] void Watch();
  void Examine();
  void ExamineAccounts(v1::Health& health);
  void TakeReadings(const std::multiset<std::string>& in_use);
  void ExamineGpus(const std::multiset<std::string>& in_use,
                   v1::Health& health);
  std::string DescribeHolders(const std::vector<GpuProcess>& processes,
                              bool in_use) const;
  // Waits, but not for long, for an examination that begins after the call.
  void Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const NodeInfo node_info_;
  const Options options_;
  Listener listener_;
  XidClassifier xids_;  // The watching thread's own.

  absl::Mutex mutex_;
  v1::Health health_ ABSL_GUARDED_BY(mutex_);
  Readings readings_ ABSL_GUARDED_BY(mutex_);
  std::multiset<std::string> in_use_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> wanted_accounts_ ABSL_GUARDED_BY(mutex_);
  bool was_told_accounts_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time next_account_look_ ABSL_GUARDED_BY(mutex_);
  bool trusts_found_accounts_ ABSL_GUARDED_BY(mutex_) = true;
  int64_t requests_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t requests_answered_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_HEALTH_HEALTH_MONITOR_H_
