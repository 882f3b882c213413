#ifndef MUSTER_SCHEDULER_ENGINE_ENGINE_H_
#define MUSTER_SCHEDULER_ENGINE_ENGINE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/clock.h"
#include "scheduler/core/cluster.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Runs the core against a store, so that nothing is seen before it is durable.
//
// The core thread applies the events that have arrived and settles the cluster.
// The commit thread writes all that was settled during its last sync as one
// transaction, and only then lets orders and replies go. After a failed commit
// memory is ahead of the disk, so it is dropped and loaded again.
class Engine {
 public:
  using Event = absl::AnyInvocable<void(Cluster&)>;
  // Learns whether the event ran and all that it saw and did is on the disk.
  using Done = absl::AnyInvocable<void(const absl::Status&)>;

  // `on_commit` and `on_reset` run on the commit thread, and must not block.
  struct Options {
    std::function<std::unique_ptr<Policy>()> make_policy;
    Timeouts timeouts;
    std::function<void(const Changes&)> on_commit;
    // Memory was dropped, and with it every agent's stream.
    std::function<void(const absl::Status&)> on_reset;
  };

  static absl::StatusOr<std::unique_ptr<Engine>> Start(Store& store,
                                                       Options options);
  // Finishes the events that were posted.
  ~Engine();

  void Post(Event event, Done done = nullptr);
  // Posts, and waits for the outcome.
  absl::Status Call(absl::FunctionRef<absl::Status(Cluster&)> event);
  // Likewise, but it runs after the next scheduling pass, and before the jobs
  // that have ended leave memory. So many can ask why jobs wait, for one pass.
  absl::Status Inspect(absl::FunctionRef<absl::Status(const Cluster&)> look);
  // Each or none has a request id. Repeated ids give the jobs that they made
  // the first time. `look` is called for each, as by Inspect.
  absl::StatusOr<std::vector<JobId>> SubmitAll(
      std::vector<Submission> submissions,
      absl::FunctionRef<void(const Cluster&, JobId)> look = [](const Cluster&,
                                                               JobId) {});

 private:
  using RequestKey = std::pair<std::string, std::string>;  // Owner, request id.

  // Any of them may be null.
  struct Request {
    Event event;
    absl::AnyInvocable<void(const Cluster&)> look;
    Done done;
  };

  struct Batch {
    uint64_t generation = 0;
    absl::Status loaded;
    Changes changes;
    std::vector<Done> waiters;
  };

  Engine(Store& store, Options options)
      : store_(store), options_(std::move(options)) {}

  void Post(Request request);
  // Waits until it is done. Its `done` is ours to set.
  absl::Status Await(Request request);
  absl::Status Load();
  Instant ReadClocks();
  // How long the core thread may sleep if no event comes.
  absl::Duration TimeToSleep() const;
  void RunCore();
  Changes Apply(std::vector<Request>& requests);
  void RunCommits();
  absl::Status Commit(const std::vector<Batch>& batches, uint64_t generation);
  absl::StatusOr<std::vector<JobId>> SubmitOnce(
      Cluster& cluster, std::vector<Submission> submissions);
  absl::StatusOr<std::optional<JobId>> FindRequest(const RequestKey& key);

  Store& store_;
  const Options options_;

  // The core thread's own.
  std::optional<Cluster> cluster_;
  uint64_t cluster_generation_ = 0;
  absl::Time last_reading_ = SteadyNow();
  absl::Duration time_awake_;

  absl::Mutex mutex_;
  std::vector<Request> requests_ ABSL_GUARDED_BY(mutex_);
  std::vector<Batch> batches_ ABSL_GUARDED_BY(mutex_);
  // Submissions that the store cannot answer for yet.
  std::map<RequestKey, JobId> uncommitted_requests_ ABSL_GUARDED_BY(mutex_);
  // Rises with each failed commit. Batches of an earlier one fail with it.
  uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status last_failure_ ABSL_GUARDED_BY(mutex_);
  bool stop_core_ ABSL_GUARDED_BY(mutex_) = false;
  bool stop_commits_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread core_thread_;
  std::thread commit_thread_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_ENGINE_ENGINE_H_
