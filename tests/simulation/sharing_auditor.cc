#include "tests/simulation/sharing_auditor.h"

#include <algorithm>

#include "common/base/units.h"

namespace muster::simulation {
namespace {

// What the running jobs that `counts` picks hold together.
template <typename Predicate>
core::Use UseOf(const SharingAuditor::Jobs& jobs, const Predicate& counts) {
  core::Use use;
  for (const auto& [id, job] : jobs) {
    if (job.LiveAttempt() == nullptr || !counts(job)) continue;
    int64_t milligpus = 0;
    for (const core::Task& task : job.LiveAttempt()->tasks)
      milligpus += task.HoldsResources() ? task.allocation.Milligpus() : 0;
    const int64_t base = job.HasCheckpointed()
                             ? std::min(milligpus, job.spec->demand.Milligpus())
                             : milligpus;
    // Which of a stopping job's tasks had the extra ones is the core's choice.
    const bool is_leaving =
        job.spec->IsElastic() && job.State() == core::JobState::kStopping;
    use += core::Use::Of(*job.spec, is_leaving ? 0 : base,
                         is_leaving ? milligpus : milligpus - base, 1);
  }
  return use;
}

bool IsWithin(int64_t milligpus, std::optional<int> gpus) {
  return !gpus || milligpus <= int64_t{*gpus} * core::kWholeGpu;
}

// Whether another queue has borrowed a GPU that this one could use, and is not
// giving any back.
bool HasDebtor(const core::ClusterState& state, const core::Queue& queue) {
  if (std::ranges::any_of(state.running, [](const auto& entry) {
        return entry.second.attempt().goal == core::Goal::kStop;
      }))
    return false;
  return std::ranges::any_of(queue.group->nodes, [&](const core::Node* node) {
    return node->TakesWork() &&
           std::ranges::any_of(
               node->running_tasks, [&](const core::RunningTask& running_task) {
                 const core::Running& running = *running_task.portion.running;
                 const core::Queue& other = *running.queue;
                 if (running_task.portion.is_extra)
                   return running_task.resources.WholeGpus() > 0;
                 return running.job->spec->preemptible &&
                        running_task.resources.WholeGpus() > 0 &&
                        &other != &queue &&
                        state.ShareOf(other).base_milligpus >
                            state.GuaranteeOf(other);
               });
  });
}

void CheckSizes(const core::Job& job) {
  bool has_saved = false;
  for (const core::Attempt& attempt : job.attempts) {
    has_saved |= attempt.checkpointed;
    Require(attempt.Gpus() == job.spec->demand.gpus ||
                std::ranges::count(job.spec->larger, attempt.Gpus(),
                                   &core::Demand::gpus) > 0,
            "job ", Number(job.id), " runs on ", attempt.Gpus(), " GPUs");
    Require(!attempt.IsResized() || (has_saved && job.spec->IsElastic()),
            "job ", Number(job.id), " is resized, and has never saved");
  }
}

std::string DescribeCluster(const core::Cluster& cluster) {
  const core::ClusterState& state = cluster.state();
  std::string text;
  for (const auto& [name, queue] : state.queues)
    absl::StrAppend(&text, "\n  ", name, ": ",
                    FormatGpus(state.GuaranteeOf(queue)), " of ",
                    FormatGpus(queue.group->milligpus));
  for (const auto& [id, job] : state.jobs) {
    absl::StrAppend(&text, "\n  job ", Number(id), " of ", job.owner, " in ",
                    job.spec->queue, ", priority ", job.spec->priority,
                    job.spec->preemptible ? ", preemptible, " : ", ",
                    FormatGpus(job.spec->demand.Milligpus()), ":");
    if (state.waiting.contains(id))
      absl::StrAppend(&text, " ", cluster.ExplainWait(job).summary);
    if (!state.running.contains(id)) continue;
    for (const core::Node* node : state.running.at(id).nodes)
      absl::StrAppend(&text, " ", node->info.name,
                      node->TakesWork() ? "" : " (closed)", " ",
                      FormatLabels(node->labels));
  }
  return text;
}

}  // namespace

void SharingAuditor::Committed(const core::Changes& changes, const Jobs& jobs,
                               const std::vector<core::JobId>& started) {
  for (const core::QueueRecord& queue : changes.queues)
    queues_[queue.name] = queue;
  for (const core::UserRecord& user : changes.users)
    limits_[user.name] = user.limits;
  for (const core::JobId id : started) {
    CheckLimits(jobs.at(id), jobs);
    CheckDependencies(jobs.at(id), jobs);
  }
  for (const core::Job& job : changes.jobs) {
    if (job.array && job.end_time) CheckArrayEnded(job, jobs);
    CheckSizes(job);
    for (const core::Attempt& attempt : job.attempts)
      Require(job.spec->preemptible || !attempt.interruption ||
                  attempt.interruption->kind !=
                      core::Interruption::Kind::kPreempted,
              "job ", Number(job.id), " was preempted, and is not preemptible");
  }
}

void SharingAuditor::CheckGuaranteesAreReclaimed(const core::Cluster& cluster) {
  const core::ClusterState& state = cluster.state();
  if (state.guaranteed_milligpus > state.AllNodes().milligpus) return;
  for (const core::JobId id : state.waiting) {
    const core::Job& job = state.jobs.at(id);
    const core::Queue& queue = state.queues.at(job.spec->queue);
    if (job.spec->demand.gpus != 1 || !queue.gpus ||
        !IsWithin(queue.use.base_milligpus + job.spec->demand.Milligpus(),
                  queue.gpus))
      continue;
    // Only a preemptible job may be the guest of a tied queue.
    const bool may_be_barred =
        !job.spec->preemptible &&
        std::ranges::any_of(state.queues, [&](const auto& other) {
          return other.second.group != queue.group && other.second.gpus &&
                 !other.second.node_labels.empty();
        });
    if (may_be_barred || !HasDebtor(state, queue)) continue;

    if (cluster.ExplainWait(job).kind == core::WaitReason::Kind::kResources)
      throw Violation(absl::StrCat(
          "job ", Number(id),
          " waits within its queue's guarantee, and a borrower runs on:",
          DescribeCluster(cluster)));
  }
}

void SharingAuditor::CheckLimits(const core::Job& job, const Jobs& jobs) {
  const int64_t id = Number(job.id);
  const core::QueueRecord& queue = queues_[job.spec->queue];
  const core::UserLimits& limits = limits_[job.owner];
  const core::Use of_queue = UseOf(jobs, [&](const core::Job& other) {
    return other.spec->queue == job.spec->queue;
  });
  const core::Use of_user = UseOf(
      jobs, [&](const core::Job& other) { return other.owner == job.owner; });
  if (job.spec->demand.gpus > 0) {
    Require(IsWithin(of_queue.milligpus, queue.max_gpus), "job ", id,
            " takes its queue past its ceiling");
    Require(
        job.spec->preemptible || IsWithin(of_queue.firm_milligpus, queue.gpus),
        "job ", id, " borrows, and is not preemptible");
    Require(IsWithin(of_user.milligpus, limits.max_gpus), "job ", id,
            " gives its owner too many GPUs");
  }
  Require(of_user.jobs <= limits.max_jobs.value_or(INT32_MAX), "job ", id,
          " gives its owner too many jobs");
  if (!job.element || job.spec->array->limit() == 0) return;
  const core::Use of_array = UseOf(jobs, [&](const core::Job& other) {
    return other.element && other.element->array == job.element->array;
  });
  Require(of_array.jobs <= job.spec->array->limit(), "job ", id,
          " passes its array's throttle");
}

void SharingAuditor::CheckDependencies(const core::Job& job, const Jobs& jobs) {
  using muster::v1::Dependency;
  for (const Dependency& after : job.spec->message.after()) {
    const core::Job& other = jobs.at(core::JobId{after.job()});
    const Dependency::Condition met =
        other.State() == core::JobState::kSucceeded
            ? Dependency::CONDITION_SUCCESS
            : Dependency::CONDITION_FAILURE;
    Require(other.end_time && (after.condition() == met ||
                               after.condition() == Dependency::CONDITION_ANY),
            "job ", Number(job.id),
            " starts although its dependency is not met");
  }
}

void SharingAuditor::CheckArrayEnded(const core::Job& array, const Jobs& jobs) {
  int succeeded = 0;
  for (int64_t id = Number(array.id) + 1; id <= Number(array.LastId()); ++id) {
    const auto element = jobs.find(core::JobId{id});
    Require(element == jobs.end() ? array.cancellation.has_value()
                                  : element->second.end_time.has_value(),
            "the array ", Number(array.id), " ends before its element ", id);
    succeeded += element != jobs.end() &&
                         element->second.State() == core::JobState::kSucceeded
                     ? 1
                     : 0;
  }
  Require(succeeded == array.array->succeeded &&
              array.array->Ended() == array.spec->array->size(),
          "the array ", Number(array.id), " miscounts its elements");
}

}  // namespace muster::simulation
