#ifndef MUSTER_BENCH_LOAD_SIMULATED_AGENTS_H_
#define MUSTER_BENCH_LOAD_SIMULATED_AGENTS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/reconciler.h"
#include "bench/load/simulated_logs.h"
#include "common/rpc/connection.h"

namespace muster::bench {

// Simulated agents. Each has a TCP connection and the real reconciler, and
// connects again as a real agent does. Their tasks start at once, write
// as `logs` has them, and run until they are told to end. Safe for any number
// of threads.
class SimulatedAgents {
 public:
  struct Counts {
    bool operator==(const Counts&) const = default;

    int joined = 0;  // Agents that have had their stream's first orders.
    // The highest id that was assigned, and to how many agents so far.
    int64_t newest_job = 0;
    int tasks_of_newest = 0;
    int64_t placements = 0;  // Of attempts.
    int64_t running = 0;     // Attempts.
    // Tasks that the scheduler stopped or took away.
    int64_t tasks_stopped = 0;
    // Attempts whose end the scheduler has yet to confirm.
    int64_t ending = 0;
  };

  explicit SimulatedAgents(SimulatedLogs& logs);
  ~SimulatedAgents();

  absl::Status Connect(const Endpoint& endpoint, int nodes);

  Counts counts() const;
  // DEADLINE_EXCEEDED, which names `what`, after two minutes.
  absl::Status Await(std::string_view what,
                     absl::FunctionRef<bool(const Counts&)> condition) const;

  // The ids of those that started last.
  std::vector<int64_t> NewestJobs(int count) const;

  // Returns whether any job was running.
  bool EndOldestJob();
  void EndJob(int64_t id);

 private:
  class Agent;
  struct Attempt {
    std::vector<std::pair<Agent*, agent::v1::TaskId>> tasks;
    int nodes = 0;
  };

  void End(int64_t id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  SimulatedLogs& logs_;

  // Guards the agents too.
  mutable absl::Mutex mutex_;
  std::vector<std::unique_ptr<Agent>> agents_;
  Counts counts_;
  std::map<int64_t, Attempt> attempts_;  // That run, by job.
  std::deque<int64_t> jobs_by_start_;    // Some may have been stopped.
  int open_streams_ = 0;
  bool stopping_ = false;
};

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_SIMULATED_AGENTS_H_
