#ifndef MUSTER_BENCH_LOAD_SIMULATED_LOGS_H_
#define MUSTER_BENCH_LOAD_SIMULATED_LOGS_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::bench {

// What the simulated agents' tasks write while this is started: each rank a
// line a second, each node a metric a second, and each task its usage as a real
// one does. It travels as from real agents, on a second connection of each node
// and at the scheduler's pace. A line begins with the time at which it was
// written, in microseconds of the steady clock. Safe for any number of threads.
class SimulatedLogs {
 public:
  SimulatedLogs();
  ~SimulatedLogs();

  absl::Status Connect(const Endpoint& endpoint, int nodes);
  void Start();
  // Returns the first error of any call.
  absl::Status Stop();

  void BeginTask(int node, const agent::v1::Assignment& assignment);
  // Calls `stored` on another thread once the rest of its logs are. Returns
  // false instead if it has none.
  bool EndTask(int node, const agent::v1::TaskId& id,
               std::function<void()> stored);

  // That the scheduler has confirmed.
  int64_t lines() const { return lines_; }

 private:
  class Node;

  void EndCall(const absl::Status& status);

  std::vector<std::unique_ptr<Node>> nodes_;
  std::atomic<bool> is_started_ = false;
  std::atomic<int64_t> lines_ = 0;
  std::jthread clock_;
  absl::Mutex mutex_;
  int open_calls_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status error_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_SIMULATED_LOGS_H_
