#include "scheduler/core/jobs.h"

#include <utility>

#include "common/rpc/time_messages.h"

namespace muster::scheduler {

void Jobs::TakeChanges(Changes& changes) {
  changes.relabelled_jobs = std::exchange(relabelled_jobs_, {});
  for (const JobId id : std::exchange(changed_jobs_, {})) {
    const Job& job = changes.jobs.emplace_back(Get(id));
    if (!job.end_time) continue;
    if (!job.element) --accounts_.UserNamed(job.owner).unended_jobs;
    own_.jobs.erase(id);
  }
}

void Jobs::Expire() {
  while (const std::optional<JobId> id = pauses_.TakeExpired(state_.now.steady))
    Enqueue(Get(*id));
}

Job& Jobs::Add(Job job) {
  accounts_.UserNamed(job.owner).unended_jobs += job.element ? 0 : 1;
  if (job.array) accounts_.OpenArray(job.id);
  for (const JobId awaited : job.awaited) AddDependent(job, awaited);
  Job& added = own_.jobs[job.id];
  return added = std::move(job);
}

void Jobs::AddDependent(const Job& job, JobId awaited) {
  dependents_[awaited].insert(job.id);
  for (const v1::Dependency& after : job.spec->message.after()) {
    if (JobId{after.job()} == awaited &&
        (after.condition() == v1::Dependency::CONDITION_START ||
         (after.condition() == v1::Dependency::CONDITION_EACH && job.array)))
      watchers_[awaited].insert(job.id);
  }
}

const Job* Jobs::TakeEnding() {
  if (endings_.empty()) return nullptr;
  const Job& job = Get(endings_.front());
  endings_.pop_front();
  return &job;
}

const Job* Jobs::TakeStart() {
  const Job* job = nullptr;
  for (; job == nullptr && !starts_.empty(); starts_.pop_front())
    job = FindLive(starts_.front());
  return job;
}

Job* Jobs::FindLive(JobId id) {
  const auto found = own_.jobs.find(id);
  return found == own_.jobs.end() || found->second.end_time ? nullptr
                                                            : &found->second;
}

void Jobs::Enqueue(const Job& job, absl::Duration pause,
                   absl::Duration waited) {
  if (job.hold || job.array || job.schedule || job.end_time ||
      !job.awaited.empty())
    return;
  if (job.spec->message.has_begin_time())
    pause = std::max(
        pause, FromMessage(job.spec->message.begin_time()) - state_.now.wall);
  if (pause > absl::ZeroDuration()) {
    pauses_.Set(job.id, state_.now.steady + pause);
  } else if (own_.waiting.insert(job.id).second) {
    policy_.Add(state_, job, state_.now.steady - waited);
    passes_.Request();
  }
}

void Jobs::Dequeue(const Job& job) {
  pauses_.Clear(job.id);
  if (own_.waiting.erase(job.id) == 0) return;
  policy_.Remove(job);
  passes_.Request();
}

void Jobs::End(Job& job) {
  job.end_time = state_.now.wall;
  job.earlier_save.reset();
  changed_jobs_.insert(job.id);
  endings_.push_back(job.id);
}

std::optional<absl::Duration> Jobs::PauseLeft(JobId id) const {
  const std::optional<absl::Duration> due = pauses_.Due(id);
  return due ? std::optional(*due - state_.now.steady) : std::nullopt;
}

}  // namespace muster::scheduler
