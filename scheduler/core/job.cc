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

int Attempt::Gpus() const {
  int64_t gpus = 0;
  for (const Task& task : tasks) gpus += std::ssize(task.allocation.gpus);
  return static_cast<int>(gpus);
}

std::optional<absl::Time> Attempt::StalledSince() const {
  if (goal != Goal::kRun) return std::nullopt;
  std::optional<absl::Time> since;
  for (const Task& task : tasks) {
    const Silence& silence = task.status.silence;
    if (!task.HoldsResources()) continue;
    if (silence.level == Silence::Level::kUsual) return std::nullopt;
    if (silence.level >= Silence::Level::kStalled)
      since = std::max(since.value_or(silence.since), silence.since);
  }
  return since;
}

int64_t Attempt::StacksRound() const {
  // A lone task takes them by itself.
  if (tasks.size() == 1 ||
      (!StalledSince() &&
       tasks.front().status.silence.level != Silence::Level::kHanging))
    return 0;
  int64_t round = 0;
  for (const Task& task : tasks) round += task.status.silence.revision;
  return round;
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

int Job::ExtraGpus(int node_rank) const {
  if (!spec->IsElastic() || !HasCheckpointed()) return 0;
  const Demand& least = spec->demand;
  const Task& task = attempts.back().tasks[node_rank];
  const int held = static_cast<int>(task.allocation.gpus.size());
  // What stays must be enough to start it again.
  int needed = least.gpus - task.first_rank;
  if (least.nodes > 0 || !least.ddp) {
    const int nodes = std::max(least.nodes, 1);
    needed =
        node_rank < nodes ? (least.gpus + nodes - 1 - node_rank) / nodes : 0;
  }
  return held - std::clamp(needed, 0, held);
}

const Task* Job::FindTask(TaskId task) const {
  if (task.attempt < 1 || task.attempt > std::ssize(attempts)) return nullptr;
  const std::vector<Task>& tasks = attempts[task.attempt - 1].tasks;
  return task.node_rank >= 0 && task.node_rank < std::ssize(tasks)
             ? &tasks[task.node_rank]
             : nullptr;
}

const Task* Job::TaskOfRank(const Attempt& attempt, int rank) const {
  if (!spec->demand.IsRanked()) return nullptr;
  for (const Task& task : attempt.tasks) {
    if (rank >= task.first_rank &&
        rank < task.first_rank + task.allocation.processes)
      return &task;
  }
  return nullptr;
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
