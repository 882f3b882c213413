#include "scheduler/core/failure_streaks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/util/message_differencer.h"
#include "scheduler/core/attempt_result.h"
#include "scheduler/core/job_spec.h"

namespace muster::scheduler {
namespace {

constexpr size_t kNodeFaultsToBlame = 3;
constexpr size_t kFailuresToSuspect = 5;
// So many different scripts are unlikely to be broken all at once.
constexpr size_t kScriptsToMix = 3;
// Jobs of one script that were submitted this close together are a batch.
constexpr absl::Duration kBatchSpan = absl::Minutes(1);
// A running witness must have lasted this many times as long as the failures.
constexpr int kWitnessLead = 3;

bool AgreeIn(const JobSpec& a, const JobSpec& b,
             std::initializer_list<const char*> names) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  for (const char* name : names)
    fields.push_back(v1::JobSpec::descriptor()->FindFieldByName(name));
  return google::protobuf::util::MessageDifferencer().CompareWithFields(
      a.message, b.message, fields, fields);
}

bool DoTheSame(const JobSpec& a, const JobSpec& b) {
  return a.demand == b.demand &&
         AgreeIn(a, b, {"command", "env", "inputs", "params"});
}

// Whether another node could not start it either.
bool FaultedElsewhere(const Job& job, const std::string& node) {
  return std::ranges::any_of(job.attempts, [&](const Attempt& attempt) {
    return !attempt.interruption && CauseOf(attempt) == Cause::kNodeFault &&
           FirstFailedTask(attempt)->allocation.node != node;
  });
}

bool RunsOn(const Attempt& attempt, const std::string& node) {
  return std::ranges::any_of(attempt.tasks, [&](const Task& task) {
    return task.allocation.node == node;
  });
}

}  // namespace

std::vector<FailureStreaks::Blame> FailureStreaks::Record(
    const ClusterState& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  const Cause cause = CauseOf(attempt);
  if (cause == Cause::kCompleted) return AddSuccess(job);
  if (attempt.interruption ||
      (cause != Cause::kOwnFailure && cause != Cause::kNodeFault))
    return {};
  const Task& failed_task = *FirstFailedTask(attempt);
  if (!WasFutile(attempt)) {
    Forget(failed_task.allocation.node);
  } else if (cause == Cause::kNodeFault &&
             FaultedElsewhere(job, failed_task.allocation.node)) {
    ForgetFailuresOf(job.id);
  } else if (std::optional<Blame> blame = AddStrike(state, job, failed_task)) {
    return {*std::move(blame)};
  }
  return {};
}

void FailureStreaks::ForgetFailuresOf(JobId job) {
  for (auto& [node, streak] : streaks_)
    std::erase_if(streak,
                  [&](const Strike& strike) { return strike.job == job; });
  std::erase_if(streaks_,
                [](const auto& entry) { return entry.second.empty(); });
}

bool FailureStreaks::IsSuspect(const std::string& node) const {
  const auto streak = streaks_.find(node);
  return streak != streaks_.end() &&
         streak->second.size() == kFailuresToSuspect;
}

std::optional<FailureStreaks::Blame> FailureStreaks::AddStrike(
    const ClusterState& state, const Job& job, const Task& failed_task) {
  const Attempt& attempt = job.attempts.back();
  const Failure& failure = *failed_task.status.failure;
  const std::string& node = failed_task.allocation.node;
  Streak& streak = streaks_[node];
  std::erase_if(streak,
                [&](const Strike& strike) { return strike.job == job.id; });
  streak.push_back({.job = job.id,
                    .owner = job.owner,
                    .spec = job.spec,
                    .submit_time = job.submit_time,
                    .lasted = *attempt.end_time -
                              attempt.start_time.value_or(attempt.place_time),
                    .others_waited = !state.waiting.empty(),
                    .node_fault = failure.kind == FailureKind::kNodeFault
                                      ? std::optional(failure.message)
                                      : std::nullopt});
  if (streak.size() > kFailuresToSuspect) streak.pop_front();

  if (streak.size() >= kNodeFaultsToBlame &&
      std::all_of(
          streak.end() - kNodeFaultsToBlame, streak.end(),
          [](const Strike& strike) { return strike.node_fault.has_value(); })) {
    return Blame{node, absl::StrCat("it could not start ", kNodeFaultsToBlame,
                                    " jobs in a row: ", failure.message)};
  }
  if (!IsSuspect(node) || FailsElsewhere(node)) return std::nullopt;
  const Job* witness = FindRunningWitness(state, node, *attempt.end_time);
  return witness == nullptr ? std::nullopt
                            : std::optional(BlameFor(node, streak, *witness));
}

std::vector<FailureStreaks::Blame> FailureStreaks::AddSuccess(const Job& job) {
  for (const Task& task : job.attempts.back().tasks)
    Forget(task.allocation.node);
  std::vector<Blame> blames;
  for (const auto& [node, streak] : streaks_) {
    if (IsSuspect(node) && Testifies(job, streak) && !FailsElsewhere(node))
      blames.push_back(BlameFor(node, streak, job));
  }
  return blames;
}

const Job* FailureStreaks::FindRunningWitness(const ClusterState& state,
                                              const std::string& node,
                                              absl::Time now) const {
  const Streak& streak = streaks_.at(node);
  const absl::Duration longest =
      std::ranges::max(streak, {}, &Strike::lasted).lasted;
  for (const auto& [name, other] : state.nodes) {
    for (const TaskId task : other.tasks) {
      const Job& job = state.jobs.at(task.job);
      const Attempt& attempt = *job.LiveAttempt();
      if (job.State() == JobState::kRunning &&
          now - *attempt.start_time > kWitnessLead * longest &&
          !RunsOn(attempt, node) && Testifies(job, streak))
        return &job;
    }
  }
  return nullptr;
}

bool FailureStreaks::FailsElsewhere(const std::string& node) const {
  const Strike& last = streaks_.at(node).back();
  return std::ranges::any_of(streaks_, [&](const auto& other) {
    const Strike& theirs = other.second.back();
    return other.first != node && theirs.owner == last.owner &&
           theirs.spec->message.name() == last.spec->message.name() &&
           absl::AbsDuration(theirs.submit_time - last.submit_time) <
               kBatchSpan;
  });
}

bool FailureStreaks::EatsMixedQueue(const Streak& streak) {
  std::set<std::pair<std::string, std::string>> scripts;
  for (const Strike& strike : streak)
    scripts.emplace(strike.owner, strike.spec->message.name());
  return scripts.size() >= kScriptsToMix &&
         std::ranges::all_of(streak, &Strike::others_waited);
}

bool FailureStreaks::Testifies(const Job& witness, const Streak& streak) {
  if (EatsMixedQueue(streak)) return true;
  const JobSpec& spec = *witness.spec;
  return std::ranges::all_of(streak, [&](const Strike& strike) {
    const bool same_script =
        strike.owner == witness.owner &&
        AgreeIn(*strike.spec, spec,
                {"name", "code_digest", "in_place_directory"});
    // Other parameters may well be what made the others fail.
    const bool same_batch =
        strike.others_waited && AgreeIn(*strike.spec, spec, {"params"}) &&
        absl::AbsDuration(strike.submit_time - witness.submit_time) <
            kBatchSpan;
    return same_script && (same_batch || DoTheSame(*strike.spec, spec));
  });
}

FailureStreaks::Blame FailureStreaks::BlameFor(const std::string& node,
                                               const Streak& streak,
                                               const Job& witness) {
  const std::string jobs =
      absl::StrJoin(streak, ", ", [](std::string* out, const Strike& strike) {
        absl::StrAppend(out, Number(strike.job));
      });
  return {
      node,
      absl::StrCat("jobs ", jobs, " failed on it one after another, while job ",
                   Number(witness.id),
                   EatsMixedQueue(streak) ? "" : ", which is like them,",
                   " did well on ",
                   witness.attempts.back().tasks.front().allocation.node)};
}

}  // namespace muster::scheduler
