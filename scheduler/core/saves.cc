#include "scheduler/core/saves.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/base/exit_codes.h"
#include "scheduler/core/attempt_result.h"

namespace muster::scheduler {
namespace {

// Loading a large model can take minutes.
constexpr absl::Duration kSoonAfterResuming = absl::Minutes(5);

// By someone else, which says nothing about its files.
bool WasKilled(const Attempt& attempt) {
  const int signal = ExitCodeOf(attempt) - kExitBySignal;
  return signal == SIGKILL || signal == SIGTERM;
}

bool IsNew(const Task& task) { return task.part.version > task.saved_version; }

// The lowest node's name counts, unless another node is still at an older one.
std::string NameOfCheckpoint(const Job& job, const Attempt& attempt) {
  std::string name;
  for (const Task& task : attempt.tasks) {
    const std::string& own = task.part.checkpoint;
    if (name.empty()) name = own;
    if (own != name &&
        std::ranges::count(job.checkpoints, own, &Checkpoint::name) > 0)
      return "";
  }
  return name;
}

bool MakesSave(const Job& job, const Attempt& attempt,
               absl::FunctionRef<bool(const Task&)> is_away) {
  const std::vector<Task>& tasks = attempt.tasks;
  const std::string name = NameOfCheckpoint(job, attempt);
  const int64_t changed = std::ranges::count_if(tasks, IsNew);
  const bool has_saved = job.save && job.save->job == job.id &&
                         job.save->attempt == attempt.number;
  if (tasks.size() == 1 || (changed == 0 && has_saved)) return true;
  const auto has_committed = [&](const Task& task) {
    return !name.empty() && IsNew(task) && task.part.checkpoint == name;
  };
  const auto agrees = [&](const Task& task) {
    if (task.part.rests_in_round >= attempt.save_round) return true;
    // If no other node has changed, the moment is that of this one's part.
    if (IsNew(task)) return changed == 1;
    // It had no share in the checkpoints so far, so it has none in this one.
    return !name.empty() && attempt.checkpointed && task.part.sequence > 0 &&
           task.part.version == 0 && is_away(task);
  };
  return std::ranges::all_of(tasks, has_committed) ||
         std::ranges::all_of(tasks, agrees);
}

void MakeSave(Job& job, Attempt& attempt, absl::Time now) {
  Save save = {.job = job.id,
               .attempt = attempt.number,
               .store_time = now,
               .checkpoint = NameOfCheckpoint(job, attempt),
               .is_guess = job.save && job.save->is_guess};
  bool is_progress = false;
  bool is_certain = true;
  for (Task& task : attempt.tasks) {
    save.parts.push_back(task.part.digest);
    save.size_bytes += task.part.size_bytes;
    is_progress |= task.part.progress_version > task.saved_version;
    is_certain &= task.part.is_certain;
    task.saved_version = task.part.version;
  }
  // A checkpoint with a name counts once it is committed.
  if (is_progress && save.checkpoint.empty() &&
      !job.spec->message.start_over()) {
    job.earlier_save = job.save;
    save.is_guess = attempt.checkpointed = true;
    attempt.progress_time = now;
  }
  save.is_guess &= !is_certain;
  if (std::ranges::all_of(save.parts, &std::string::empty)) {
    job.save.reset();
  } else if (job.save && job.save->parts == save.parts &&
             job.save->checkpoint == save.checkpoint) {
    job.save->is_guess = save.is_guess;
  } else {
    job.save = std::move(save);
  }
}

}  // namespace

void TakePart(Job& job, int node_rank, Part part, absl::Time now,
              absl::FunctionRef<bool(const Task&)> is_away) {
  Attempt& attempt = *job.LiveAttempt();
  Part& last = attempt.tasks[node_rank].part;
  if (part.sequence < last.sequence) return;
  if (part.version > last.version || attempt.save_round == 0)
    ++attempt.save_round;
  last = std::move(part);
  if (MakesSave(job, attempt, is_away)) MakeSave(job, attempt, now);
}

bool DoubtsItsSave(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  return CauseOf(attempt) == Cause::kOwnFailure && !WasKilled(attempt) &&
         attempt.start_time &&
         *attempt.end_time - *attempt.start_time < kSoonAfterResuming &&
         attempt.restored && attempt.restored->is_guess &&
         !attempt.checkpointed && !attempt.resumed_from &&
         !job.spec->message.no_requeue();
}

void ChooseNextSave(Job& job) {
  const Attempt& attempt = job.attempts.back();
  const bool failed = CauseOf(attempt) == Cause::kOwnFailure;
  // If the save before fails too, the fault was not the save's.
  const bool fell_back_in_vain = failed && !WasKilled(attempt) &&
                                 !attempt.checkpointed && attempt.number > 1 &&
                                 job.attempts[attempt.number - 2].falls_back;
  if (attempt.falls_back || fell_back_in_vain) {
    std::swap(job.save, job.earlier_save);
    if (job.save) job.save->is_guess = false;
  }
  // A job that always fails must not get a free start from nothing each time.
  if (job.save && !job.earlier_save && failed &&
      FirstFailedTask(attempt)->status.failure->kind == FailureKind::kExited)
    job.save->is_guess = false;
}

}  // namespace muster::scheduler
