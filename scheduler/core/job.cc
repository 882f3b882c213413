#include "scheduler/core/job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/params.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/core/attempt_result.h"

namespace muster::scheduler {
namespace {

std::shared_ptr<const JobSpec> SpecOfTrial(JobSpec spec, int index) {
  const Params params = ParamsOfTrial(spec.sweep(), index);
  spec.message.mutable_params()->insert(params.begin(), params.end());
  spec.message.clear_sweep();
  return std::make_shared<const JobSpec>(std::move(spec));
}

JobState StateOfArray(const Job& job) {
  if (!job.end_time) {
    if (job.cancellation) return JobState::kStopping;
    return job.array->last_started != JobId{} ? JobState::kRunning
                                              : JobState::kQueued;
  }
  if (job.cancellation) return JobState::kCancelled;
  if (job.array->LacksGoal()) return JobState::kFailed;
  if (job.spec->IsSweep() && job.array->succeeded > 0)
    return JobState::kSucceeded;
  if (job.array->failed > 0 || job.array->out_of_time) return JobState::kFailed;
  return job.array->cancelled > 0 ? JobState::kCancelled : JobState::kSucceeded;
}

}  // namespace

Phase Attempt::SlowestPhase() const {
  Phase slowest = Phase::kFinished;
  for (const Task& task : tasks) slowest = std::min(slowest, task.status.phase);
  return slowest;
}

bool Attempt::IsIncomplete() const {
  return std::ranges::any_of(
      tasks, [](const Task& task) { return task.status.incomplete; });
}

bool Attempt::HasCompleted() const {
  return std::ranges::all_of(
      tasks, [](const Task& task) { return task.status.completed; });
}

int ArrayProgress::CountUnmade() const {
  int64_t count = 0;
  for (const auto& [first, last] : unmade)
    count += Number(last) - Number(first) + 1;
  return static_cast<int>(count);
}

JobState Job::State() const {
  if (array) return StateOfArray(*this);
  if (end_time) {
    if (cancellation) return JobState::kCancelled;
    return CauseOf(attempts.back()) == Cause::kCompleted ? JobState::kSucceeded
                                                         : JobState::kFailed;
  }
  const Attempt* attempt = LiveAttempt();
  if (attempt == nullptr) return JobState::kQueued;
  if (attempt->goal == Goal::kStop || attempt->SlowestPhase() >= Phase::kExited)
    return JobState::kStopping;
  return attempt->start_time ? JobState::kRunning : JobState::kStarting;
}

bool Job::IsCancelled() const {
  if (!cancellation || end_time || array) return cancellation.has_value();
  const std::optional<Interruption>& interruption =
      attempts.back().interruption;
  return interruption && interruption->kind == Interruption::Kind::kCancelled;
}

bool Job::HasCheckpointed() const {
  return !spec->message.start_over() &&
         (!checkpoints.empty() ||
          std::ranges::any_of(attempts, &Attempt::checkpointed));
}

const Task* Job::FindTask(TaskId task) const {
  if (task.attempt < 1 || task.attempt > std::ssize(attempts)) return nullptr;
  const std::vector<Task>& tasks = attempts[task.attempt - 1].tasks;
  return task.node_rank >= 0 && task.node_rank < std::ssize(tasks)
             ? &tasks[task.node_rank]
             : nullptr;
}

bool Job::HasLiveTask(TaskId task) const {
  const Task* found = FindTask(task);
  return found != nullptr && !found->IsFinished();
}

absl::Duration Job::TimeServed() const {
  absl::Duration served;
  for (const Attempt& attempt : attempts) {
    if (attempt.end_time)
      served += std::max(*attempt.end_time - attempt.place_time,
                         absl::ZeroDuration());
  }
  return served;
}

JobId Job::LastId() const {
  return array ? JobId{Number(id) + spec->array->size()} : id;
}

Job Job::ElementWithId(JobId element_id) const {
  const auto place = static_cast<int>(Number(element_id) - Number(id) - 1);
  const int index = spec->array->IndexAt(place);
  const std::optional<std::string> cancelled = CancellationOfElements();
  return {
      .id = element_id,
      .owner = owner,
      .spec = spec->IsSweep() ? SpecOfTrial(*spec, index) : spec,
      .submit_time = submit_time,
      .end_time = cancelled ? std::optional(array->cancel_time) : std::nullopt,
      .cancellation = cancelled,
      .hold = hold,
      .checkpoints = checkpoints,
      .awaited = awaited,
      .dependency_unmet = dependency_unmet,
      .element = Element{id, index, spec->IsSweep()},
      .save = save,
      .folder_id = folder_id};
}

std::optional<std::string> Job::CancellationOfElements() const {
  if (array->GivesUpOnGoal() && !cancellation)
    return absl::StrCat("stopped since its sweep's trials do not report ",
                        spec->sweep().metric());
  if (!array->out_of_time) return cancellation;
  return "stopped since its sweep reached its max_time of " +
         TypedDuration(FromMessage(spec->sweep().max_time()));
}

const Attempt* Job::LiveAttempt() const {
  return attempts.empty() || attempts.back().end_time ? nullptr
                                                      : &attempts.back();
}

Attempt* Job::LiveAttempt() {
  return const_cast<Attempt*>(std::as_const(*this).LiveAttempt());
}

}  // namespace muster::scheduler
