#include "scheduler/api/messages.h"

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/job_bounds.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/cost.h"
#include "scheduler/api/outcome.h"
#include "scheduler/api/waiting.h"

namespace muster::scheduler {
namespace {

static_assert(static_cast<int>(JobState::kQueued) == v1::JOB_STATE_QUEUED &&
              static_cast<int>(JobState::kCancelled) ==
                  v1::JOB_STATE_CANCELLED);

void Fill(const Checkpoint& checkpoint, v1::Checkpoint& out) {
  out.set_name(checkpoint.name);
  out.set_size_bytes(checkpoint.size_bytes);
  out.set_job(Number(checkpoint.task.job));
  out.set_attempt(checkpoint.task.attempt);
  *out.mutable_store_time() = ToMessage(checkpoint.store_time);
}

void Fill(const Save& save, v1::Save& out) {
  out.set_job(Number(save.job));
  out.set_attempt(save.attempt);
  out.set_size_bytes(save.size_bytes);
  *out.mutable_store_time() = ToMessage(save.store_time);
}

// A job and an attempt have these fields in common.
template <typename Message>
void Fill(const Outcome& outcome, Message& out) {
  out.set_reason(outcome.words);
  out.set_reason_code(outcome.reason);
  if (outcome.exit_code) out.set_exit_code(*outcome.exit_code);
}

v1::NodeState StateOf(const Node& node) {
  if (!node.IsOnline())
    return node.conditions.lost ? v1::NODE_STATE_LOST : v1::NODE_STATE_OFFLINE;
  if (node.IsSetAside() || (node.is_arriving && !node.conditions.drained))
    return v1::NODE_STATE_SET_ASIDE;
  if (!node.conditions.drained) return v1::NODE_STATE_READY;
  return node.tasks.empty() ? v1::NODE_STATE_DRAINED : v1::NODE_STATE_DRAINING;
}

void Fill(const Job& job, const Attempt& attempt, v1::Attempt& out) {
  Fill(OutcomeOf(job, attempt), out);
  out.set_incomplete(attempt.IsIncomplete());
  if (attempt.resumed_from)
    Fill(*attempt.resumed_from, *out.mutable_resumed_from());
  if (attempt.restored) Fill(*attempt.restored, *out.mutable_restored());
  out.set_number(attempt.number);
  *out.mutable_place_time() = ToMessage(attempt.place_time);
  if (attempt.start_time)
    *out.mutable_start_time() = ToMessage(*attempt.start_time);
  if (attempt.end_time) *out.mutable_end_time() = ToMessage(*attempt.end_time);
  for (const Task& task : attempt.tasks) {
    v1::Task& shown = *out.add_tasks();
    shown.set_node(task.allocation.node);
    for (const Gpu& gpu : task.allocation.gpus) Fill(gpu, *shown.add_gpus());
    shown.set_cpus(FromThousandths(task.allocation.millicpus));
    shown.set_memory_bytes(task.allocation.memory_bytes);
    shown.set_first_rank(task.first_rank);
    shown.set_processes(task.allocation.processes);
    shown.set_gpu_share(FromThousandths(task.allocation.gpu_share));
    shown.set_image_digest(task.status.image_digest);
    if (task.release_time)
      *shown.mutable_release_time() = ToMessage(*task.release_time);
    shown.set_price(task.price);
    if (task.status.peak_memory_bytes > 0) {
      shown.mutable_usage()->set_cpu_seconds(task.status.cpu_seconds);
      shown.mutable_usage()->set_peak_memory_bytes(
          task.status.peak_memory_bytes);
    }
    shown.mutable_notes()->Assign(task.status.notes.begin(),
                                  task.status.notes.end());
  }
}

}  // namespace

v1::Job ToApi(const Job& job) {
  v1::Job out;
  out.set_id(Number(job.id));
  out.set_name(job.spec->message.name());
  out.set_experiment(job.spec->message.experiment());
  out.set_owner(job.owner);
  out.set_state(static_cast<v1::JobState>(job.State()));
  Fill(OutcomeOf(job), out);
  out.set_held(job.hold && !job.end_time);
  out.set_incomplete(!job.attempts.empty() &&
                     job.attempts.back().IsIncomplete());
  for (const Checkpoint& checkpoint : job.checkpoints)
    Fill(checkpoint, *out.add_checkpoints());
  if (job.save) Fill(*job.save, *out.mutable_save());
  *out.mutable_submit_time() = ToMessage(job.submit_time);
  if (job.end_time) *out.mutable_end_time() = ToMessage(*job.end_time);
  for (const Attempt& attempt : job.attempts) {
    Fill(job, attempt, *out.add_attempts());
    for (std::string_view note : attempt.tasks.front().status.notes) {
      if (absl::ConsumePrefix(&note, kWandbNote) && note.starts_with("http"))
        out.set_wandb_url(note);
    }
  }
  AddCost(job, absl::Now(), out);
  *out.mutable_spec() = job.spec->message;
  out.set_time_limit_is_default(job.spec->time_limit_is_default);
  if (job.element) {
    out.set_array_id(Number(job.element->array));
    out.set_array_index(job.element->index);
    out.set_trial(job.element->is_trial);
  }
  if (job.schedule) {
    v1::Schedule& schedule = *out.mutable_schedule();
    if (!job.end_time)
      *schedule.mutable_next_time() = ToMessage(job.schedule->next_time);
    schedule.set_last_job(Number(job.schedule->last_job));
    schedule.set_skipped(job.schedule->skipped);
  }
  if (job.array) {
    v1::ArrayProgress& elements = *out.mutable_elements();
    elements.set_size(job.spec->array->size());
    elements.set_waiting(elements.size() - job.array->Ended());
    elements.set_succeeded(job.array->succeeded);
    elements.set_failed(job.array->failed);
    elements.set_cancelled(job.array->cancelled);
    elements.set_stopped_early(job.array->stopped_early);
    elements.set_last_started_id(Number(job.array->last_started));
  }
  return out;
}

v1::Node ToApi(const Cluster& cluster, const Node& node) {
  v1::Node out;
  out.set_name(node.info.name);
  out.set_state(StateOf(node));
  out.set_reason(WhyClosed(cluster, node));
  out.set_address(node.info.address);
  for (const Gpu& gpu : node.info.gpus) Fill(gpu, *out.add_gpus());
  out.set_free_gpus(FromThousandths(node.free.Milligpus()));
  out.mutable_labels()->insert(node.labels.begin(), node.labels.end());
  out.mutable_runtimes()->Assign(node.info.runtimes.begin(),
                                 node.info.runtimes.end());
  out.set_cpus(FromThousandths(node.info.millicpus));
  out.set_free_cpus(FromThousandths(node.free.millicpus));
  out.set_memory_bytes(node.info.memory_bytes);
  out.set_free_memory_bytes(node.free.memory_bytes);
  for (const TaskId task : node.tasks) out.add_jobs(Number(task.job));
  for (const Gpu& gpu : node.info.gpus) {
    const std::string* block = node.BlockOn(gpu);
    if (block == nullptr) continue;
    v1::BlockedGpu& blocked = *out.add_blocked_gpus();
    blocked.set_index(gpu.index);
    blocked.set_uuid(gpu.uuid);
    blocked.set_reason(*block);
  }
  return out;
}

}  // namespace muster::scheduler
