#include "scheduler/replay/replay.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/replay/pools.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kSaveInterval = absl::Minutes(5);

absl::Duration RestartCost(int gpus) {
  return absl::Seconds(gpus > 8 ? 60 : 40);
}

Instant InstantAt(absl::Duration time) {
  return {.wall = absl::UnixEpoch() + time, .steady = time};
}

// Plays the users, the agents and the providers.
class Replayer {
 public:
  Replayer(const Workload& workload, std::unique_ptr<Policy> policy,
           const PooledNodes& pooled)
      : workload_(workload),
        cluster_({.queues = workload.queues,
                  .users = workload.users,
                  .pools = pooled.pools},
                 std::move(policy), {}, InstantAt(now_)),
        node_places_(pooled.places) {
    replay_.replayed_jobs.resize(workload.jobs.size());
    if (workload.autoscaling) return;
    for (const NodeInfo& node : workload.nodes) {
      node_places_.emplace(node.name, node_places_.size());
      Join(node.name);
    }
  }

  Replay Run() && {
    std::vector<size_t> arrivals(workload_.jobs.size());
    std::iota(arrivals.begin(), arrivals.end(), 0);
    const auto submit_time = [&](size_t place) {
      return workload_.jobs[place].submit;
    };
    std::ranges::stable_sort(arrivals, {}, submit_time);
    for (auto next = arrivals.begin();;) {
      const absl::Duration time =
          std::min({next == arrivals.end() ? absl::InfiniteDuration()
                                           : submit_time(*next),
                    ends_.Next(), restarts_.Next(), saves_.Next(),
                    boots_.Next(), cluster_.NextDeadline()});
      if (time == absl::InfiniteDuration()) break;
      now_ = std::max(now_, time);
      cluster_.SetTime(InstantAt(now_));
      while (const std::optional<JobId> id = ends_.TakeExpired(now_))
        Stop(*id, /*completed=*/true);
      while (const std::optional<JobId> id = restarts_.TakeExpired(now_))
        ReportRunning(*id);
      while (const std::optional<JobId> id = saves_.TakeExpired(now_))
        Checkpoint(*id);
      for (; next != arrivals.end() && submit_time(*next) <= now_; ++next)
        Submit(*next);
      while (const std::optional<std::string> node = boots_.TakeExpired(now_))
        Join(*node);
      const Changes changes = cluster_.Settle();
      for (const Job& job : changes.jobs) Obey(job);
      for (const PoolMachine& machine : changes.machines) Provide(machine);
    }
    for (const auto& [id, live] : live_)
      replay_.replayed_jobs[live.place].obstacle =
          cluster_.ExplainWait(cluster_.state().jobs.at(id)).summary;
    return std::move(replay_);
  }

 private:
  struct LiveJob {
    size_t place = 0;
    absl::Duration work_left;  // At its usual speed.
    int attempts = 0;
    // Of the attempt.
    double speed = 1;
    absl::Duration since;
  };

  void Join(const std::string& name) {
    const size_t place = node_places_.at(name);
    NodeInfo info = workload_.nodes[place];
    info.name = name;
    CHECK_OK(cluster_.nodes().Attach(StreamId{place}, {.info = info}));
  }

  void Provide(const PoolMachine& machine) {
    if (machine.end_time) {
      replay_.machines.push_back(machine);
    } else if (machine.phase == PoolMachine::Phase::kOrdered) {
      boots_.Set(machine.node, now_ + workload_.autoscaling->boot);
    } else if (machine.phase == PoolMachine::Phase::kDeleting) {
      cluster_.pools().ReportDeletion(machine, absl::OkStatus());
    }
  }

  void Submit(size_t place) {
    const RecordedJob& job = workload_.jobs[place];
    const absl::StatusOr<JobId> id =
        cluster_.jobs().Submit({.spec = job.spec, .owner = job.user});
    if (id.ok()) {
      live_[*id] = {place, job.duration};
    } else {
      replay_.replayed_jobs[place].obstacle = id.status().message();
    }
  }

  void Obey(const Job& job) {
    const Attempt* attempt = job.LiveAttempt();
    if (attempt == nullptr) return;
    LiveJob& live = live_.at(job.id);
    if (attempt->number > live.attempts) {
      const int gpus = attempt->Gpus();
      const absl::Duration restart =
          live.attempts++ > 0 ? RestartCost(gpus) : absl::ZeroDuration();
      live.speed = SpeedOf(workload_.jobs[live.place], gpus);
      live.work_left += restart * live.speed;
      live.since = now_;
      ends_.Set(job.id, now_ + (live.work_left / live.speed));
      ReportAll(job.id, {.phase = Phase::kReady});
      // The policy measures what a restart costs an elastic job.
      if (job.spec->IsElastic() && live.attempts > 1) {
        restarts_.Set(job.id, now_ + restart);
      } else {
        ReportRunning(job.id);
      }
    }
    if (attempt->goal != Goal::kStop) return;
    if (job.spec->IsElastic()) Checkpoint(job.id);
    Stop(job.id, /*completed=*/false);
  }

  void ReportRunning(JobId id) {
    ReportAll(id, {.phase = Phase::kRunning});
    // So the policy knows that it keeps its work.
    const JobSpec& spec = workload_.jobs[live_.at(id).place].spec;
    if (spec.preemptible || spec.IsElastic()) Checkpoint(id);
  }

  void Checkpoint(JobId id) {
    // Until the policy has seen it save when stopped, it grows only after one.
    if (const Job& job = cluster_.state().jobs.at(id);
        job.spec->IsElastic() && job.attempts.size() == 1 &&
        job.attempts.back().Gpus() < job.spec->larger.back().gpus)
      saves_.Set(id, now_ + kSaveInterval);
    CHECK_OK(cluster_.attempts().CommitCheckpoint(
        {.digest = absl::StrCat(++checkpoints_),
         .task = {id, live_.at(id).attempts}}));
  }

  void Stop(JobId id, bool completed) {
    LiveJob& live = live_.at(id);
    const Attempt& attempt = cluster_.state().running.at(id).attempt();
    ReplayedJob& replayed = replay_.replayed_jobs[live.place];
    if (!completed)
      ++(attempt.IsResized() ? replayed.resizes : replayed.preemptions);
    restarts_.Clear(id);
    saves_.Clear(id);
    for (const Task& task : attempt.tasks)
      replay_.intervals.push_back(
          {live.place, node_places_.at(task.allocation.node),
           task.allocation.Milligpus(), live.since, now_});

    ReportAll(id, {.phase = Phase::kFinished, .completed = completed});
    if (completed) {
      replayed.end = now_;
      live_.erase(id);
    } else {
      live.work_left -= (now_ - live.since) * live.speed;
      ends_.Clear(id);
    }
  }

  void ReportAll(JobId id, const TaskStatus& status) {
    const Attempt& attempt = cluster_.state().jobs.at(id).attempts.back();
    for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank)
      cluster_.nodes().Report(
          StreamId{node_places_.at(attempt.tasks[rank].allocation.node)},
          {.id = {id, attempt.number, rank}, .status = status});
  }

  const Workload& workload_;
  absl::Duration now_;
  Cluster cluster_;
  std::map<std::string, size_t> node_places_;
  std::map<JobId, LiveJob> live_;
  int64_t checkpoints_ = 0;
  Timers<JobId> ends_;
  Timers<JobId> restarts_;
  Timers<JobId> saves_;
  Timers<std::string> boots_;
  Replay replay_;
};

}  // namespace

Replay RunReplay(const Workload& workload, std::unique_ptr<Policy> policy) {
  return Replayer(workload, std::move(policy),
                  workload.autoscaling ? PoolNodes(workload) : PooledNodes())
      .Run();
}

}  // namespace muster::scheduler
