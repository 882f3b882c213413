#include "scheduler/api/schedule_runner.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/jobs/timetable.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {
namespace {

// The clock may be set meanwhile, or the machine suspended.
constexpr absl::Duration kLongestSleep = absl::Seconds(5);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(5);
constexpr int kMostTries = 12;

}  // namespace

absl::Status ScheduleRunner::Start(const JobStorage& storage, Engine& engine,
                                   const SubmitRules& rules) {
  storage_ = &storage;
  engine_ = &engine;
  rules_ = &rules;
  RETURN_IF_ERROR(engine.Inspect([this](const Cluster& cluster) {
    for (const auto& [id, job] : cluster.state().jobs) Notice({&job, 1});
    return absl::OkStatus();
  }));
  std::thread([this] {
    while (true) {
      const JobId id = AwaitDue();
      if (const absl::Status fired = Fire(id); !fired.ok())
        LOG_EVERY_N_SEC(WARNING, 60) << "The schedule " << Number(id)
                                     << " is tried again: " << fired.message();
    }
  }).detach();
  return absl::OkStatus();
}

void ScheduleRunner::Notice(std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    if (!job.schedule) continue;
    const absl::MutexLock lock(mutex_);
    next_times_[job.id] = job.schedule->next_time;
    if (job.end_time) next_times_.erase(job.id);
    changed_.Signal();
  }
}

JobId ScheduleRunner::AwaitDue() {
  const absl::MutexLock lock(mutex_);
  while (true) {
    const auto first = std::ranges::min_element(
        next_times_, {}, &std::pair<const JobId, absl::Time>::second);
    if (first == next_times_.end()) {
      changed_.Wait(&mutex_);
    } else if (const absl::Time now = absl::Now(); first->second > now) {
      changed_.WaitWithTimeout(&mutex_,
                               std::min(first->second - now, kLongestSleep));
    } else {
      first->second = now + kPauseAfterFailure;  // Until a commit says more.
      return first->first;
    }
  }
}

absl::Status ScheduleRunner::Fire(JobId id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(storage_->store, Number(id)));
  Schedule schedule = *job.schedule;
  if (job.end_time || schedule.next_time > absl::Now()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Timetable times,
                   Timetable::Parse(job.spec->message.every(),
                                    job.spec->message.time_zone()));
  const absl::StatusOr<JobId> submitted = SubmitNext(job);
  if (absl::IsUnavailable(submitted.status()) && ++tries_[id] < kMostTries)
    return submitted.status();
  tries_.erase(id);
  schedule.last_job = submitted.value_or(schedule.last_job);
  schedule.skipped = submitted.status().message();
  // So one job stands for all the times that an outage has missed.
  schedule.next_time = times.Next(schedule.next_time, absl::Now());
  return engine_->Call([&](Cluster& cluster) {
    // `change --begin` may have moved it meanwhile.
    if (const auto now = cluster.state().jobs.find(id);
        now != cluster.state().jobs.end() &&
        now->second.schedule->next_time != job.schedule->next_time)
      schedule.next_time = now->second.schedule->next_time;
    cluster.jobs().SetSchedule(id, schedule);
    return absl::OkStatus();
  });
}

absl::StatusOr<JobId> ScheduleRunner::SubmitNext(const Job& job) {
  if (job.hold) return absl::AbortedError("it was held");
  if (!job.awaited.empty())
    return absl::AbortedError("it was waiting for another job");
  if (const int64_t last = Number(job.schedule->last_job); last != 0) {
    ASSIGN_OR_RETURN(const Job earlier, RequireJob(storage_->store, last));
    if (!earlier.end_time)
      return absl::AbortedError(absl::StrCat("job ", last, " had not ended"));
  }
  v1::SubmitJobRequest request;
  request.set_request_id(
      absl::StrCat("schedule ", Number(job.id), " ",
                   absl::ToUnixNanos(job.schedule->next_time)));
  v1::JobSpec& spec = *request.mutable_spec() = job.spec->message;
  spec.set_scheduled_by(Number(job.id));
  spec.set_own_secrets_from(Number(job.id));
  if (job.spec->time_limit_is_default) spec.clear_time_limit();
  spec.clear_every();
  spec.clear_time_zone();
  spec.clear_begin_time();
  spec.clear_hold();
  ASSIGN_OR_RETURN(const v1::SubmitJobResponse response,
                   SubmitJob(*storage_, *engine_, *rules_,
                             OwnerOf(storage_->access_store, job), request));
  return JobId{response.job().id()};
}

}  // namespace muster::scheduler
