#include "scheduler/agents/messages.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {
namespace {

static_assert(static_cast<int>(Goal::kStop) == wire::GOAL_STOP &&
              static_cast<int>(Phase::kFinished) == wire::PHASE_FINISHED &&
              static_cast<int>(FailureKind::kNodeFault) ==
                  wire::FAILURE_KIND_NODE_FAULT);

void Fill(TaskId id, wire::TaskId& out) {
  out.set_job(Number(id.job));
  out.set_attempt(id.attempt);
  out.set_node_rank(id.node_rank);
}

void Fill(const Assignment& assignment, wire::Assignment& out) {
  const JobSpec& spec = *assignment.spec;
  Fill(assignment.id, *out.mutable_id());
  out.set_goal(static_cast<wire::Goal>(assignment.goal));
  *out.mutable_spec() = spec.message;
  out.set_account(spec.demand.account);
  out.set_has_own_secrets(!spec.own_secrets.empty());
  for (const Peer& peer : assignment.peers) {
    wire::Peer& added = *out.add_peers();
    added.set_name(peer.name);
    added.set_address(peer.address);
    added.set_first_port(peer.first_port);
    added.set_processes(peer.processes);
  }
  *out.mutable_submit_time() = ToMessage(assignment.submit_time);
  for (const Gpu& gpu : assignment.allocation.gpus) out.add_gpu_uuids(gpu.uuid);
  out.set_millicpus(assignment.allocation.millicpus);
  out.set_memory_bytes(assignment.allocation.memory_bytes);
  out.set_num_nodes(assignment.num_nodes);
  out.set_world_size(assignment.world_size);
  out.set_first_rank(assignment.first_rank);
  out.set_processes(assignment.allocation.processes);
  out.set_master_address(assignment.master_address);
  out.set_master_port(assignment.master_port);
  if (assignment.element) {
    out.set_array_index(assignment.element->index);
    out.set_array_id(Number(assignment.element->array));
  }
  if (const std::optional<Checkpoint>& checkpoint = assignment.resume_from) {
    out.mutable_resume_from()->set_name(checkpoint->name);
    out.mutable_resume_from()->set_digest(checkpoint->digest);
    out.mutable_resume_from()->set_job(Number(checkpoint->task.job));
    out.mutable_resume_from()->mutable_parts()->Assign(
        checkpoint->parts.begin(), checkpoint->parts.end());
  }
  if (const std::optional<Save>& save = assignment.restore) {
    out.mutable_restore()->set_job(Number(save->job));
    out.mutable_restore()->mutable_parts()->Assign(save->parts.begin(),
                                                   save->parts.end());
    out.mutable_restore()->set_checkpoint(save->checkpoint);
  }
  out.set_folder_id(Number(assignment.folder_id));
  out.set_save_round(assignment.save_round);
  out.set_stacks_round(assignment.stacks_round);
  if (assignment.longest_silence > absl::ZeroDuration())
    *out.mutable_longest_silence() = ToMessage(assignment.longest_silence);
}

}  // namespace

TaskId FromWire(const wire::TaskId& id) {
  return {JobId{id.job()}, id.attempt(), id.node_rank()};
}

absl::StatusOr<NodeInfo> FromWire(const wire::Hello& hello) {
  if (hello.protocol_version() != wire::PROTOCOL_CURRENT) {
    return absl::FailedPreconditionError(
        absl::StrCat("the agent speaks protocol ", hello.protocol_version(),
                     " and the scheduler ", wire::PROTOCOL_CURRENT,
                     "; run the same Muster on both"));
  }
  const bool plain = std::ranges::all_of(hello.node(), [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
  if (hello.node().empty() || hello.node().size() > 64 || !plain ||
      hello.node().starts_with('.')) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(hello.node()),
                     "' cannot name a node; give a --name of 1 to 64 letters, "
                     "digits, '-', '_' or inner '.'"));
  }
  NodeInfo info = {
      .name = hello.node(),
      .agent_id = hello.agent_id(),
      .address = hello.address(),
      .millicpus = hello.millicpus(),
      .memory_bytes = hello.memory_bytes(),
      .labels = {hello.labels().begin(), hello.labels().end()},
      .runtimes = {hello.runtimes().begin(), hello.runtimes().end()},
      .runs_as_owner = hello.runs_as_owner()};
  RETURN_IF_ERROR(At("--label", CheckLabels(info.labels)));
  for (const v1::Gpu& gpu : hello.gpus()) info.gpus.push_back(FromApi(gpu));
  if (hello.has_installed_gpus()) info.installed_gpus = hello.installed_gpus();
  return info;
}

Health FromWire(const wire::Health& health) {
  return {
      .revision = health.revision(),
      .held_gpus = {health.held_gpus().begin(), health.held_gpus().end()},
      .broken_gpus = {health.broken_gpus().begin(), health.broken_gpus().end()},
      .unfit = health.unfit(),
      .cached_inputs = {health.cached_inputs().begin(),
                        health.cached_inputs().end()},
      .accounts = {health.accounts().begin(), health.accounts().end()},
      .knows_accounts = health.knows_accounts(),
      .disk_room_bytes =
          health.has_disk_room_bytes() ? health.disk_room_bytes() : INT64_MAX};
}

absl::StatusOr<TaskReport> FromWire(const wire::TaskReport& report) {
  if (report.phase() == wire::PHASE_UNSPECIFIED ||
      !wire::Phase_IsValid(report.phase())) {
    return absl::InvalidArgumentError(
        "a task's report has no known phase; run the same Muster on agent and "
        "scheduler");
  }
  TaskReport converted = {
      .id = FromWire(report.id()),
      .status = {.phase = static_cast<Phase>(report.phase()),
                 .outputs_digest = report.outputs_digest(),
                 .notes = {report.notes().begin(), report.notes().end()},
                 .completed = report.completed(),
                 .cpu_seconds = report.cpu_seconds(),
                 .peak_memory_bytes = report.peak_memory_bytes(),
                 .image_digest = report.image_digest(),
                 .silence = {.revision = report.silence().revision(),
                             .level = static_cast<Silence::Level>(
                                 report.silence().level()),
                             .since = FromMessage(report.silence().since()),
                             .longest =
                                 FromMessage(report.silence().longest())}},
      .first_port = report.first_port()};
  if (report.has_failure()) {
    const wire::Failure& failure = report.failure();
    converted.status.failure = {
        .kind = static_cast<FailureKind>(failure.kind()),
        .rank =
            failure.has_rank() ? std::optional(failure.rank()) : std::nullopt,
        .exit_code = failure.exit_code(),
        .message = failure.message(),
        .time = FromMessage(failure.time())};
  }
  return converted;
}

absl::StatusOr<Registration> RegistrationOf(
    const wire::AttachRequest& request) {
  Registration registration = {.agent_process = request.hello().process_id(),
                               .stream_number = request.hello().stream_number(),
                               .health = FromWire(request.health())};
  ASSIGN_OR_RETURN(registration.info, FromWire(request.hello()));
  for (const wire::TaskReport& report : request.reports()) {
    ASSIGN_OR_RETURN(registration.reports.emplace_back(), FromWire(report));
  }
  return registration;
}

wire::AttachResponse ToWire(const Orders& orders, int64_t log_limit_bytes) {
  wire::AttachResponse response;
  response.set_revision(orders.revision);
  for (const Assignment& assignment : orders.assignments) {
    wire::Assignment& out = *response.add_assignments();
    Fill(assignment, out);
    out.set_log_limit_bytes(log_limit_bytes);
  }
  for (const TaskId id : orders.released) Fill(id, *response.add_released());
  return response;
}

}  // namespace muster::scheduler
