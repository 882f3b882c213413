#include "scheduler/store/records.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "muster/store/v1/records.pb.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/sweep.h"
#include "scheduler/store/checksum.h"

namespace muster::scheduler {
namespace {

namespace record = store::v1;
using GpuRecords = google::protobuf::RepeatedPtrField<record::Gpu>;

void Encode(const std::vector<Gpu>& gpus, GpuRecords& records) {
  for (const Gpu& gpu : gpus) {
    record::Gpu& out = *records.Add();
    out.set_index(gpu.index);
    out.set_uuid(gpu.uuid);
    out.set_model(gpu.model);
    out.set_memory_bytes(gpu.memory_bytes);
    out.set_fake(gpu.fake);
    out.mutable_nvlinks()->Assign(gpu.nvlinks.begin(), gpu.nvlinks.end());
  }
}

std::vector<Gpu> Decode(const GpuRecords& records) {
  std::vector<Gpu> gpus;
  for (const record::Gpu& in : records)
    gpus.push_back({in.index(),
                    in.uuid(),
                    in.model(),
                    in.memory_bytes(),
                    in.fake(),
                    {in.nvlinks().begin(), in.nvlinks().end()}});
  return gpus;
}

void Encode(const Checkpoint& checkpoint, record::Checkpoint& out) {
  out.set_name(checkpoint.name);
  out.set_digest(checkpoint.digest);
  out.set_size_bytes(checkpoint.size_bytes);
  out.set_job(Number(checkpoint.task.job));
  out.set_attempt(checkpoint.task.attempt);
  out.set_node_rank(checkpoint.task.node_rank);
  out.set_store_time_ns(absl::ToUnixNanos(checkpoint.store_time));
  out.mutable_parts()->Assign(checkpoint.parts.begin(), checkpoint.parts.end());
}

Checkpoint Decode(const record::Checkpoint& in) {
  return {.name = in.name(),
          .digest = in.digest(),
          .size_bytes = in.size_bytes(),
          .task = {JobId{in.job()}, in.attempt(), in.node_rank()},
          .store_time = absl::FromUnixNanos(in.store_time_ns()),
          .parts = {in.parts().begin(), in.parts().end()}};
}

void Encode(const Save& save, record::Save& out) {
  out.set_job(Number(save.job));
  out.set_attempt(save.attempt);
  out.mutable_parts()->Assign(save.parts.begin(), save.parts.end());
  out.set_size_bytes(save.size_bytes);
  out.set_store_time_ns(absl::ToUnixNanos(save.store_time));
  out.set_checkpoint(save.checkpoint);
  out.set_is_guess(save.is_guess);
}

Save Decode(const record::Save& in) {
  return {.job = JobId{in.job()},
          .attempt = in.attempt(),
          .parts = {in.parts().begin(), in.parts().end()},
          .size_bytes = in.size_bytes(),
          .store_time = absl::FromUnixNanos(in.store_time_ns()),
          .checkpoint = in.checkpoint(),
          .is_guess = in.is_guess()};
}

void Encode(const Part& part, record::Part& out) {
  out.set_sequence(part.sequence);
  out.set_digest(part.digest);
  out.set_size_bytes(part.size_bytes);
  out.set_version(part.version);
  out.set_progress_version(part.progress_version);
  out.set_checkpoint(part.checkpoint);
  out.set_rests_in_round(part.rests_in_round);
  out.set_is_certain(part.is_certain);
}

Part Decode(const record::Part& in) {
  return {.sequence = in.sequence(),
          .digest = in.digest(),
          .size_bytes = in.size_bytes(),
          .version = in.version(),
          .progress_version = in.progress_version(),
          .checkpoint = in.checkpoint(),
          .rests_in_round = in.rests_in_round(),
          .is_certain = in.is_certain()};
}

void Encode(const Silence& silence, record::Silence& out) {
  out.set_revision(silence.revision);
  out.set_level(static_cast<int>(silence.level));
  out.set_since_ns(absl::ToUnixNanos(silence.since));
  out.set_longest_ns(absl::ToInt64Nanoseconds(silence.longest));
}

Silence Decode(const record::Silence& in) {
  return {.revision = in.revision(),
          .level = static_cast<Silence::Level>(in.level()),
          .since = absl::FromUnixNanos(in.since_ns()),
          .longest = absl::Nanoseconds(in.longest_ns())};
}

void Encode(const Task& task, record::Task& out) {
  out.set_node(task.allocation.node);
  Encode(task.allocation.gpus, *out.mutable_gpus());
  out.set_millicpus(task.allocation.millicpus);
  out.set_memory_bytes(task.allocation.memory_bytes);
  out.set_processes(task.allocation.processes);
  out.set_gpu_share(task.allocation.gpu_share);
  out.set_first_rank(task.first_rank);
  out.set_phase(static_cast<int>(task.status.phase));
  out.set_outputs_digest(task.status.outputs_digest);
  out.set_completed(task.status.completed);
  out.set_incomplete(task.status.incomplete);
  out.set_cpu_seconds(task.status.cpu_seconds);
  out.set_peak_memory_bytes(task.status.peak_memory_bytes);
  out.set_image_digest(task.status.image_digest);
  out.set_first_port(task.first_port);
  if (task.release_time)
    out.set_release_time_ns(absl::ToUnixNanos(*task.release_time));
  out.set_pool(task.pool);
  out.set_price(task.price);
  if (task.part.sequence > 0) Encode(task.part, *out.mutable_part());
  out.set_saved_version(task.saved_version);
  if (task.status.silence.revision > 0)
    Encode(task.status.silence, *out.mutable_silence());
  out.mutable_notes()->Assign(task.status.notes.begin(),
                              task.status.notes.end());
  if (const std::optional<Failure>& failure = task.status.failure) {
    record::Failure& cause = *out.mutable_failure();
    cause.set_kind(static_cast<int>(failure->kind));
    if (failure->rank) cause.set_rank(*failure->rank);
    cause.set_exit_code(failure->exit_code);
    cause.set_message(failure->message);
    cause.set_time_ns(absl::ToUnixNanos(failure->time));
  }
}

Task Decode(const record::Task& in) {
  Task task = {
      .allocation = {in.node(), Decode(in.gpus()), in.millicpus(),
                     in.memory_bytes(), in.processes(), in.gpu_share()},
      .first_rank = in.first_rank(),
      .status = {.phase = static_cast<Phase>(in.phase()),
                 .outputs_digest = in.outputs_digest(),
                 .notes = {in.notes().begin(), in.notes().end()},
                 .completed = in.completed(),
                 .incomplete = in.incomplete(),
                 .cpu_seconds = in.cpu_seconds(),
                 .peak_memory_bytes = in.peak_memory_bytes(),
                 .image_digest = in.image_digest(),
                 .silence = Decode(in.silence())},
      .first_port = in.first_port(),
      .pool = in.pool(),
      .price = in.price(),
      .part = Decode(in.part()),
      .saved_version = in.saved_version()};
  if (in.has_release_time_ns())
    task.release_time = absl::FromUnixNanos(in.release_time_ns());
  if (in.has_failure()) {
    const record::Failure& cause = in.failure();
    task.status.failure = {
        .kind = static_cast<FailureKind>(cause.kind()),
        .rank = cause.has_rank() ? std::optional(cause.rank()) : std::nullopt,
        .exit_code = cause.exit_code(),
        .message = cause.message(),
        .time = absl::FromUnixNanos(cause.time_ns())};
  }
  return task;
}

void Encode(const Attempt& attempt, record::Attempt& out) {
  for (const Task& task : attempt.tasks) Encode(task, *out.add_tasks());
  out.set_goal(static_cast<int>(attempt.goal));
  out.set_master_address(attempt.master_address);
  out.set_master_port(attempt.master_port);
  out.set_place_time_ns(absl::ToUnixNanos(attempt.place_time));
  if (attempt.start_time)
    out.set_start_time_ns(absl::ToUnixNanos(*attempt.start_time));
  if (attempt.end_time)
    out.set_end_time_ns(absl::ToUnixNanos(*attempt.end_time));
  if (attempt.interruption) {
    out.mutable_interruption()->set_kind(
        static_cast<int>(attempt.interruption->kind));
    out.mutable_interruption()->set_words(attempt.interruption->words);
    out.mutable_interruption()->set_time_ns(
        absl::ToUnixNanos(attempt.interruption->time));
  }
  if (attempt.resumed_from)
    Encode(*attempt.resumed_from, *out.mutable_resumed_from());
  out.set_checkpointed(attempt.checkpointed);
  out.set_retry_decision(static_cast<int>(attempt.retry_decision));
  for (const JobId id : attempt.scheduling.yields_to)
    out.add_yields_to(Number(id));
  out.set_overdue(attempt.scheduling.overdue);
  if (attempt.restored) Encode(*attempt.restored, *out.mutable_restored());
  out.set_save_round(attempt.save_round);
  if (attempt.progress_time)
    out.set_progress_time_ns(absl::ToUnixNanos(*attempt.progress_time));
  out.set_falls_back(attempt.falls_back);
}

Attempt Decode(const record::Attempt& in, int number) {
  Attempt attempt = {
      .number = number,
      .goal = static_cast<Goal>(in.goal()),
      .master_address = in.master_address(),
      .master_port = in.master_port(),
      .place_time = absl::FromUnixNanos(in.place_time_ns()),
      .checkpointed = in.checkpointed(),
      .scheduling = {.overdue = in.overdue()},
      .retry_decision = static_cast<RetryDecision>(in.retry_decision()),
      .save_round = in.save_round(),
      .falls_back = in.falls_back()};
  if (in.has_restored()) attempt.restored = Decode(in.restored());
  if (in.has_progress_time_ns())
    attempt.progress_time = absl::FromUnixNanos(in.progress_time_ns());
  for (const record::Task& task : in.tasks())
    attempt.tasks.push_back(Decode(task));
  if (in.has_start_time_ns())
    attempt.start_time = absl::FromUnixNanos(in.start_time_ns());
  if (in.has_end_time_ns())
    attempt.end_time = absl::FromUnixNanos(in.end_time_ns());
  if (in.has_interruption())
    attempt.interruption = {
        static_cast<Interruption::Kind>(in.interruption().kind()),
        in.interruption().words(),
        absl::FromUnixNanos(in.interruption().time_ns())};
  if (in.has_resumed_from()) attempt.resumed_from = Decode(in.resumed_from());
  for (const int64_t id : in.yields_to())
    attempt.scheduling.yields_to.push_back(JobId{id});
  return attempt;
}

void Encode(const ArrayProgress& array, record::ArrayProgress& out) {
  for (const auto& [first, last] : array.unmade)
    (*out.mutable_unmade())[Number(first)] = Number(last);
  out.set_front(Number(array.front));
  out.set_last_started(Number(array.last_started));
  out.set_succeeded(array.succeeded);
  out.set_failed(array.failed);
  out.set_cancelled(array.cancelled);
  out.set_first_failure(Number(array.first_failure));
  out.set_exit_code(array.exit_code);
  out.set_cancel_time_ns(absl::ToUnixNanos(array.cancel_time));
  if (array.start_time)
    out.set_start_time_ns(absl::ToUnixNanos(*array.start_time));
  for (const Rung& rung : array.rungs) {
    auto& results = *out.add_rungs()->mutable_results();
    for (const auto& [trial, result] : rung) results[Number(trial)] = result;
  }
  out.set_stopped_early(array.stopped_early);
  out.set_out_of_time(array.out_of_time);
  out.set_has_goal(array.has_goal);
  out.set_without_goal(array.without_goal);
  out.mutable_other_metrics()->Assign(array.other_metrics.begin(),
                                      array.other_metrics.end());
}

ArrayProgress Decode(const record::ArrayProgress& in) {
  ArrayProgress array = {
      .front = JobId{in.front()},
      .last_started = JobId{in.last_started()},
      .succeeded = in.succeeded(),
      .failed = in.failed(),
      .cancelled = in.cancelled(),
      .first_failure = JobId{in.first_failure()},
      .exit_code = in.exit_code(),
      .cancel_time = absl::FromUnixNanos(in.cancel_time_ns()),
      .stopped_early = in.stopped_early(),
      .out_of_time = in.out_of_time(),
      .has_goal = in.has_goal(),
      .without_goal = in.without_goal(),
      .other_metrics = {in.other_metrics().begin(), in.other_metrics().end()}};
  if (in.has_start_time_ns())
    array.start_time = absl::FromUnixNanos(in.start_time_ns());
  for (const record::Rung& stored : in.rungs()) {
    Rung& rung = array.rungs.emplace_back();
    for (const auto& [trial, result] : stored.results())
      rung[JobId{trial}] = result;
  }
  for (const auto& [first, last] : in.unmade())
    array.unmade[JobId{first}] = JobId{last};
  return array;
}

}  // namespace

std::string EncodeProgress(const Job& job) {
  record::Progress out;
  out.set_submit_time_ns(absl::ToUnixNanos(job.submit_time));
  if (job.end_time) out.set_end_time_ns(absl::ToUnixNanos(*job.end_time));
  if (job.cancellation) out.set_cancellation(*job.cancellation);
  for (const Attempt& attempt : job.attempts)
    Encode(attempt, *out.add_attempts());
  if (job.hold) out.set_hold(*job.hold);
  for (const Checkpoint& checkpoint : job.checkpoints)
    Encode(checkpoint, *out.add_checkpoints());
  if (job.save) Encode(*job.save, *out.mutable_save());
  if (job.earlier_save) Encode(*job.earlier_save, *out.mutable_earlier_save());
  out.set_folder_id(Number(job.folder_id));
  for (const JobId id : job.awaited) out.add_awaited(Number(id));
  out.set_dependency_unmet(job.dependency_unmet);
  out.set_stopped_early(job.stopped_early);
  if (job.array) Encode(*job.array, *out.mutable_array());
  if (job.schedule) {
    record::Schedule& schedule = *out.mutable_schedule();
    schedule.set_next_time_ns(absl::ToUnixNanos(job.schedule->next_time));
    schedule.set_last_job(Number(job.schedule->last_job));
    schedule.set_skipped(job.schedule->skipped);
  }
  if (job.element) {
    out.set_array_id(Number(job.element->array));
    out.set_array_index(job.element->index);
    out.set_trial(job.element->is_trial);
    out.set_was_changed(job.element->was_changed);
  }
  return SerializeWithChecksum(out);
}

std::string EncodeNode(const NodeRecord& node) {
  const auto& [info, conditions] = node;
  record::Node out;
  out.set_name(info.name);
  out.set_agent_id(info.agent_id);
  out.set_address(info.address);
  Encode(info.gpus, *out.mutable_gpus());
  out.set_millicpus(info.millicpus);
  out.set_memory_bytes(info.memory_bytes);
  if (info.installed_gpus) out.set_installed_gpus(*info.installed_gpus);
  out.set_lost(conditions.lost);
  if (conditions.drained) out.set_drained(*conditions.drained);
  if (conditions.set_aside) out.set_set_aside(*conditions.set_aside);
  out.set_on_probation(conditions.on_probation);
  out.mutable_withheld_gpus()->insert(conditions.withheld_gpus.begin(),
                                      conditions.withheld_gpus.end());
  out.mutable_known_faults()->insert(conditions.known_faults.begin(),
                                     conditions.known_faults.end());
  out.mutable_agent_labels()->insert(info.labels.begin(), info.labels.end());
  out.mutable_runtimes()->Assign(info.runtimes.begin(), info.runtimes.end());
  out.set_runs_as_owner(info.runs_as_owner);
  out.mutable_admin_labels()->insert(conditions.labels.begin(),
                                     conditions.labels.end());
  return SerializeWithChecksum(out);
}

std::string EncodeQueue(const QueueRecord& queue) {
  record::Queue out;
  out.set_name(queue.name);
  if (queue.gpus) out.set_gpus(*queue.gpus);
  if (queue.max_gpus) out.set_max_gpus(*queue.max_gpus);
  out.mutable_node_labels()->insert(queue.node_labels.begin(),
                                    queue.node_labels.end());
  out.set_default_time_limit_ns(
      absl::ToInt64Nanoseconds(queue.default_time_limit));
  out.set_max_time_limit_ns(absl::ToInt64Nanoseconds(queue.max_time_limit));
  return SerializeWithChecksum(out);
}

std::string EncodeUser(const UserRecord& user) {
  record::User out;
  out.set_name(user.name);
  if (user.limits.max_gpus) out.set_max_gpus(*user.limits.max_gpus);
  if (user.limits.max_jobs) out.set_max_jobs(*user.limits.max_jobs);
  if (user.limits.max_priority) out.set_max_priority(*user.limits.max_priority);
  out.set_recent_gpu_seconds(user.recent_use);
  out.set_use_time_ns(absl::ToUnixNanos(user.use_time));
  return SerializeWithChecksum(out);
}

absl::StatusOr<Job> DecodeJob(std::string_view spec,
                              std::string_view progress) {
  record::Progress in;
  if (!ParseWithChecksum(progress, in)) return DamagedRecord();
  ASSIGN_OR_RETURN(JobSpec decoded, DecodeSpec(spec));
  Job job = {.spec = std::make_shared<const JobSpec>(std::move(decoded)),
             .submit_time = absl::FromUnixNanos(in.submit_time_ns()),
             .dependency_unmet = in.dependency_unmet(),
             .stopped_early = in.stopped_early(),
             .folder_id = JobId{in.folder_id()}};
  if (in.has_save()) job.save = Decode(in.save());
  if (in.has_earlier_save()) job.earlier_save = Decode(in.earlier_save());
  for (const int64_t id : in.awaited()) job.awaited.insert(JobId{id});
  if (in.has_array()) job.array = Decode(in.array());
  if (in.has_schedule())
    job.schedule = {absl::FromUnixNanos(in.schedule().next_time_ns()),
                    JobId{in.schedule().last_job()}, in.schedule().skipped()};
  if (in.array_id() != 0)
    job.element = {JobId{in.array_id()}, in.array_index(), in.trial(),
                   in.was_changed()};
  if (in.has_end_time_ns())
    job.end_time = absl::FromUnixNanos(in.end_time_ns());
  if (in.has_cancellation()) job.cancellation = in.cancellation();
  if (in.has_hold()) job.hold = in.hold();
  for (const record::Checkpoint& checkpoint : in.checkpoints())
    job.checkpoints.push_back(Decode(checkpoint));
  for (const record::Attempt& attempt : in.attempts()) {
    if (attempt.tasks().empty()) return DamagedRecord();
    job.attempts.push_back(
        Decode(attempt, static_cast<int>(job.attempts.size()) + 1));
  }
  return job;
}

absl::StatusOr<NodeRecord> DecodeNode(std::string_view bytes) {
  record::Node in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  NodeRecord node = {
      .info = {in.name(), in.agent_id(), in.address(), Decode(in.gpus()),
               in.millicpus(), in.memory_bytes()},
      .conditions = {.lost = in.lost(),
                     .on_probation = in.on_probation(),
                     .withheld_gpus = {in.withheld_gpus().begin(),
                                       in.withheld_gpus().end()},
                     .known_faults = {in.known_faults().begin(),
                                      in.known_faults().end()}}};
  if (in.has_installed_gpus()) node.info.installed_gpus = in.installed_gpus();
  if (in.has_drained()) node.conditions.drained = in.drained();
  if (in.has_set_aside()) node.conditions.set_aside = in.set_aside();
  node.info.labels = {in.agent_labels().begin(), in.agent_labels().end()};
  node.info.runtimes = {in.runtimes().begin(), in.runtimes().end()};
  node.info.runs_as_owner = in.runs_as_owner();
  node.conditions.labels = {in.admin_labels().begin(), in.admin_labels().end()};
  return node;
}

absl::StatusOr<QueueRecord> DecodeQueue(std::string_view bytes) {
  record::Queue in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  QueueRecord queue = {
      .name = in.name(),
      .node_labels = {in.node_labels().begin(), in.node_labels().end()},
      .default_time_limit = absl::Nanoseconds(in.default_time_limit_ns()),
      .max_time_limit = absl::Nanoseconds(in.max_time_limit_ns())};
  if (in.has_gpus()) queue.gpus = in.gpus();
  if (in.has_max_gpus()) queue.max_gpus = in.max_gpus();
  return queue;
}

absl::StatusOr<UserRecord> DecodeUser(std::string_view bytes) {
  record::User in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  UserRecord user = {.name = in.name(),
                     .recent_use = in.recent_gpu_seconds(),
                     .use_time = absl::FromUnixNanos(in.use_time_ns())};
  if (in.has_max_gpus()) user.limits.max_gpus = in.max_gpus();
  if (in.has_max_jobs()) user.limits.max_jobs = in.max_jobs();
  if (in.has_max_priority()) user.limits.max_priority = in.max_priority();
  return user;
}

std::string EncodeDataset(const Dataset& dataset) {
  record::Dataset out;
  out.set_name(dataset.name);
  out.set_version(dataset.version);
  out.set_digest(dataset.digest);
  out.set_node_path(dataset.node_path);
  out.set_files(dataset.files);
  out.set_size_bytes(dataset.size_bytes);
  out.set_owner(dataset.owner);
  out.set_add_time_ns(absl::ToUnixNanos(dataset.add_time));
  out.set_state(static_cast<int>(dataset.state));
  out.set_is_restricted(!dataset.readers.everyone);
  out.mutable_queues()->Assign(dataset.readers.queues.begin(),
                               dataset.readers.queues.end());
  out.set_job(Number(dataset.job));
  out.set_bucket_url(dataset.bucket_url);
  return SerializeWithChecksum(out);
}

absl::StatusOr<Dataset> DecodeDataset(std::string_view bytes) {
  record::Dataset in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  return Dataset{.name = in.name(),
                 .version = in.version(),
                 .digest = in.digest(),
                 .node_path = in.node_path(),
                 .files = in.files(),
                 .size_bytes = in.size_bytes(),
                 .owner = in.owner(),
                 .add_time = absl::FromUnixNanos(in.add_time_ns()),
                 .state = static_cast<Dataset::State>(in.state()),
                 .readers = {!in.is_restricted(),
                             {in.queues().begin(), in.queues().end()}},
                 .job = JobId{in.job()},
                 .bucket_url = in.bucket_url()};
}

}  // namespace muster::scheduler
