#include "scheduler/engine/engine.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/memory/memory.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "common/base/status.h"

namespace muster::scheduler {

namespace {

// A scheduler that was paused has heard nothing, through no fault of the nodes.
// So while a timeout runs it looks at the clock this often, and of a longer gap
// it counts only twice this much.
constexpr absl::Duration kTick = absl::Seconds(1);

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(Store& store,
                                                      Options options) {
  std::unique_ptr<Engine> engine =
      absl::WrapUnique(new Engine(store, std::move(options)));
  RETURN_IF_ERROR(engine->Load());
  engine->core_thread_ = std::thread(&Engine::RunCore, engine.get());
  engine->commit_thread_ = std::thread(&Engine::RunCommits, engine.get());
  return engine;
}

Engine::~Engine() {
  const auto stop = [this](bool& flag, std::thread& thread) {
    {
      const absl::MutexLock lock(mutex_);
      flag = true;
    }
    if (thread.joinable()) thread.join();
  };
  stop(stop_core_, core_thread_);
  stop(stop_commits_, commit_thread_);
}

void Engine::Post(Event event, Done done) {
  Post(Request{.event = std::move(event), .done = std::move(done)});
}

void Engine::Post(Request request) {
  const absl::MutexLock lock(mutex_);
  requests_.push_back(std::move(request));
}

absl::Status Engine::Await(Request request) {
  absl::Status outcome;
  absl::Notification finished;
  request.done = [&](const absl::Status& committed) {
    outcome = committed;
    finished.Notify();
  };
  Post(std::move(request));
  finished.WaitForNotification();
  return outcome;
}

absl::Status Engine::Call(absl::FunctionRef<absl::Status(Cluster&)> event) {
  absl::Status outcome;
  RETURN_IF_ERROR(
      Await({.event = [&](Cluster& cluster) { outcome = event(cluster); }}));
  return outcome;
}

absl::Status Engine::Inspect(
    absl::FunctionRef<absl::Status(const Cluster&)> look) {
  absl::Status outcome;
  RETURN_IF_ERROR(Await(
      {.look = [&](const Cluster& cluster) { outcome = look(cluster); }}));
  return outcome;
}

absl::StatusOr<std::vector<JobId>> Engine::SubmitAll(
    std::vector<Submission> submissions,
    absl::FunctionRef<void(const Cluster&, JobId)> look) {
  absl::StatusOr<std::vector<JobId>> ids;
  const auto submit = [&](Cluster& cluster) {
    ids = SubmitOnce(cluster, std::move(submissions));
  };
  const auto look_at_each = [&](const Cluster& cluster) {
    if (!ids.ok()) return;
    for (const JobId id : *ids) look(cluster, id);
  };
  RETURN_IF_ERROR(Await({.event = submit, .look = look_at_each}));
  return ids;
}

absl::StatusOr<std::vector<JobId>> Engine::SubmitOnce(
    Cluster& cluster, std::vector<Submission> submissions) {
  std::vector<RequestKey> keys;
  std::vector<JobId> ids;
  for (const Submission& submission : submissions) {
    if (submission.request_id.empty()) continue;
    ASSIGN_OR_RETURN(const std::optional<JobId> known,
                     FindRequest(keys.emplace_back(submission.owner,
                                                   submission.request_id)));
    if (known) ids.push_back(*known);
  }
  if (!ids.empty()) {
    if (ids.size() == keys.size()) return ids;
    return absl::InvalidArgumentError(
        "request_id: another request had it; give each its own");
  }
  ASSIGN_OR_RETURN(ids, cluster.jobs().SubmitAll(std::move(submissions)));
  const absl::MutexLock lock(mutex_);
  for (size_t i = 0; i < keys.size(); ++i)
    uncommitted_requests_[std::move(keys[i])] = ids[i];
  return ids;
}

absl::StatusOr<std::optional<JobId>> Engine::FindRequest(
    const RequestKey& key) {
  {
    // Asked first: a request leaves this map only once the store has it.
    const absl::MutexLock lock(mutex_);
    if (const auto found = uncommitted_requests_.find(key);
        found != uncommitted_requests_.end())
      return found->second;
  }
  return store_.FindRequest(key.first, key.second);
}

absl::Status Engine::Load() {
  ASSIGN_OR_RETURN(SavedState saved, store_.Load());
  cluster_.emplace(std::move(saved), options_.make_policy(), options_.timeouts,
                   ReadClocks());
  return absl::OkStatus();
}

Instant Engine::ReadClocks() {
  const absl::Time reading = SteadyNow();
  time_awake_ +=
      std::min(reading - std::exchange(last_reading_, reading), 2 * kTick);
  return {.wall = absl::Now(), .steady = time_awake_};
}

absl::Duration Engine::TimeToSleep() const {
  const absl::Duration deadline =
      cluster_ ? cluster_->NextDeadline() : absl::InfiniteDuration();
  return deadline == absl::InfiniteDuration()
             ? deadline
             : std::min(deadline - time_awake_, kTick);
}

void Engine::RunCore() {
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stop_core_ || !requests_.empty();
  };
  while (true) {
    std::vector<Request> requests;
    {
      const absl::MutexLock lock(mutex_);
      mutex_.AwaitWithTimeout(absl::Condition(&has_work), TimeToSleep());
      if (stop_core_ && requests_.empty()) return;
      requests.swap(requests_);
      if (std::exchange(cluster_generation_, generation_) != generation_) {
        cluster_.reset();
        uncommitted_requests_.clear();
      }
    }
    Batch batch = {.generation = cluster_generation_,
                   .loaded = cluster_ ? absl::OkStatus() : Load()};
    if (cluster_) batch.changes = Apply(requests);
    for (Request& request : requests) {
      if (request.done) batch.waiters.push_back(std::move(request.done));
    }
    const absl::MutexLock lock(mutex_);
    batches_.push_back(std::move(batch));
  }
}

Changes Engine::Apply(std::vector<Request>& requests) {
  cluster_->SetTime(ReadClocks());
  for (Request& request : requests) {
    if (request.event) request.event(*cluster_);
  }
  cluster_->Reconsider();
  for (Request& request : requests) {
    if (request.look) request.look(*cluster_);
  }
  return cluster_->Settle();
}

void Engine::RunCommits() {
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stop_commits_ || !batches_.empty();
  };
  while (true) {
    std::vector<Batch> batches;
    uint64_t generation = 0;
    absl::Status earlier_failure;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      if (batches_.empty()) return;
      batches.swap(batches_);
      generation = generation_;
      earlier_failure = last_failure_;
    }
    const absl::Status committed = Commit(batches, generation);
    for (Batch& batch : batches) {
      absl::Status outcome =
          batch.generation == generation ? committed : earlier_failure;
      outcome.Update(batch.loaded);
      if (outcome.ok()) options_.on_commit(batch.changes);
      for (Done& done : batch.waiters) done(outcome);
    }
  }
}

absl::Status Engine::Commit(const std::vector<Batch>& batches,
                            uint64_t generation) {
  std::vector<const Changes*> rows;
  for (const Batch& batch : batches) {
    if (batch.generation == generation && batch.changes.HasRows())
      rows.push_back(&batch.changes);
  }
  absl::Status status = rows.empty() ? absl::OkStatus() : store_.Commit(rows);
  // Orders and replies come from memory, which is stale without the lease.
  status.Update(store_.CheckLease());
  if (!status.ok()) {
    LOG_EVERY_N_SEC(ERROR, 10)
        << "A commit failed, so its calls are refused: " << status.message();
    {
      const absl::MutexLock lock(mutex_);
      ++generation_;
      last_failure_ = status;
    }
    options_.on_reset(status);
    return status;
  }
  const absl::MutexLock lock(mutex_);
  for (const Changes* changes : rows) {
    for (const Job& job : changes->jobs)
      uncommitted_requests_.erase({job.owner, job.request_id});
  }
  return status;
}

}  // namespace muster::scheduler
