#include "scheduler/core/node_controller.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/core/job.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {
namespace {

absl::Status CheckMayAttach(const Node& node,
                            const Registration& registration) {
  const NodeInfo& known = node.info;
  if (known.agent_id != registration.info.agent_id) {
    if (node.IsOnline()) {
      return absl::AlreadyExistsError(absl::StrCat(
          "another agent, at ", known.address, ", is connected as '",
          known.name, "'; give this one another --name"));
    }
    if (!node.tasks.empty()) {
      return absl::AlreadyExistsError(absl::StrCat(
          "another agent, at ", known.address, ", may still be running job ",
          Number(node.tasks.begin()->job), " as '", known.name,
          "'; give this one another --name, or if that one is gone for good: "
          "muster nodes remove --force ",
          known.name));
    }
  }
  // It would replace the stream that the agent uses with one that it has left.
  if (node.agent_process == registration.agent_process &&
      registration.stream_number < node.stream_number)
    return absl::UnavailableError("the agent has opened a later stream");
  if (!node.IsOnline() || node.agent_process == registration.agent_process)
    return absl::OkStatus();
  // After a crash of the machine, the old stream is about to time out.
  return absl::UnavailableError(
      absl::StrCat("an agent with the same state is still connected as '",
                   known.name, "', at ", known.address,
                   "; if this one's state directory is a copy, empty it and "
                   "give another --name"));
}

}  // namespace

void NodeController::Load() {
  for (const auto& [name, node] : state_.nodes) {
    index_.Recount(nodes_.Get(name));
    if (!node.conditions.lost) {
      silences_.Set(name, state_.now.steady + timeouts_.node);
    } else if (!node.tasks.empty()) {
      awaited_results_.Set(
          name, state_.now.steady + kResultsTimeoutFactor * timeouts_.node);
    }
  }
}

absl::Status NodeController::Attach(StreamId stream_id,
                                    Registration registration) {
  const std::string name = registration.info.name;
  RETURN_IF_ERROR(observer_->CheckIsExpected(name));
  Node& node = nodes_.Add(name);
  observer_->MarkSlot(name, /*has_node=*/true);
  RETURN_IF_ERROR(CheckMayAttach(node, registration));
  if (node.IsOnline())
    Detach(*node.stream_id);  // Its stream broke, and we have not heard yet.

  const std::optional<int> had = node.info.installed_gpus;
  const std::optional<int> has = registration.info.installed_gpus;
  if (node.info != registration.info || node.conditions.lost)
    nodes_.MarkChanged(name);
  index_.LeaveGroups(node);
  node.info = std::move(registration.info);
  node.conditions.lost = false;
  node.stream_id = stream_id;
  node.agent_process = std::move(registration.agent_process);
  node.stream_number = registration.stream_number;
  node_of_stream_[stream_id] = name;
  silences_.Clear(name);
  awaited_results_.Clear(name);
  reprieved_.erase(name);
  orders_.BeginStream(node);

  if (had && has && *has < *had) {
    nodes_.SetAside(node,
                    absl::StrCat("it had ", Count(*had, "GPU"),
                                 ", and its driver now shows ", *has),
                    /*on_probation=*/false);
  }
  TakeHealth(node, std::move(registration.health));
  std::set<TaskId> missing = node.tasks;
  for (const TaskReport& report : registration.reports) {
    missing.erase(report.id);
    attempts_.Apply(node, report);
  }
  // A task that the agent never got is sent again. One that may have run is
  // not.
  for (const TaskId id : missing) {
    if (state_.TaskOf(id).status.phase >= Phase::kRunning ||
        state_.TaskOf(id).part.sequence > 0)
      attempts_.GiveUpTask(node, id,
                           "its agent came back without the task's files");
  }
  return absl::OkStatus();
}

void NodeController::Report(StreamId stream_id, const TaskReport& report) {
  if (Node* node = NodeOf(stream_id)) attempts_.Apply(*node, report);
}

void NodeController::Report(StreamId stream_id, Health health) {
  Node* node = NodeOf(stream_id);
  if (node == nullptr || health.revision <= node->health.revision) return;
  // The cache changes with many a job, and decides nothing for those that wait.
  node->health.revision = health.revision;
  node->health.cached_inputs = health.cached_inputs;
  if (health != node->health) TakeHealth(*node, std::move(health));
}

void NodeController::Detach(StreamId stream_id) {
  Node* node = NodeOf(stream_id);
  if (node == nullptr) return;
  node_of_stream_.erase(stream_id);
  node->stream_id.reset();
  silences_.Set(node->info.name, state_.now.steady + timeouts_.node);
  attempts_.NoteSilence(*node);
  index_.Reindex(*node);
}

absl::Status NodeController::Drain(std::string_view name, std::string words,
                                   bool evict) {
  ASSIGN_OR_RETURN(Node* const node, nodes_.Find(name));
  if (evict) {
    for (const TaskId id : node->tasks)
      attempts_.Interrupt(
          jobs_.Get(id.job),
          {Interruption::Kind::kEvicted,
           absl::StrCat("stopped since ", name, " was ", words)});
  }
  node->conditions.drained = std::move(words);
  nodes_.Touch(*node);
  return absl::OkStatus();
}

absl::Status NodeController::Resume(std::string_view name) {
  ASSIGN_OR_RETURN(Node* const node, nodes_.Find(name));
  if (const PoolMachine* machine = state_.MachineOf(name);
      machine != nullptr && machine->IsLeaving())
    return absl::FailedPreconditionError(
        absl::StrCat("the pool ", machine->pool, " is removing ", name,
                     "; it starts another node when a job needs one"));
  node->conditions.drained = node->conditions.set_aside = std::nullopt;
  node->conditions.on_probation = false;
  nodes_.ClearRecord(node->info.name);
  nodes_.Touch(*node);
  return absl::OkStatus();
}

absl::Status NodeController::Withhold(std::string_view name,
                                      std::span<const int> indices,
                                      const std::optional<std::string>& words) {
  ASSIGN_OR_RETURN(Node* const node, nodes_.Find(name));
  const std::vector<Gpu>& gpus = node->info.gpus;
  for (const int index : indices) {
    if (std::ranges::count(gpus, index, &Gpu::index) > 0) continue;
    return absl::NotFoundError(absl::StrCat(
        name, " has no GPU ", index, "; it has ",
        gpus.empty()
            ? "none"
            : absl::StrCat(gpus.front().index, " to ", gpus.back().index)));
  }
  for (const Gpu& gpu : gpus) {
    if (!indices.empty() && std::ranges::count(indices, gpu.index) == 0)
      continue;
    if (words) {
      node->conditions.withheld_gpus[gpu.uuid] = *words;
    } else {
      node->conditions.withheld_gpus.erase(gpu.uuid);
    }
  }
  nodes_.Touch(*node);
  return absl::OkStatus();
}

absl::Status NodeController::Label(std::string_view name,
                                   const Labels& labels) {
  ASSIGN_OR_RETURN(Node* const node, nodes_.Find(name));
  Labels changed = node->conditions.labels;
  for (const auto& [key, value] : labels) {
    changed[key] = value;
    if (value.empty() && !node->info.labels.contains(key)) changed.erase(key);
  }
  if (changed.size() > kMaxLabels)
    return absl::InvalidArgumentError(absl::StrCat(
        name, " would have more than ", kMaxLabels, " labels; take some off"));
  node->conditions.labels = std::move(changed);
  nodes_.Touch(*node);
  return absl::OkStatus();
}

absl::Status NodeController::Remove(std::string_view name, bool force) {
  ASSIGN_OR_RETURN(Node* const node, nodes_.Find(name));
  if (node->IsOnline())
    return absl::FailedPreconditionError(
        absl::StrCat(name, " is online; stop its agent first"));
  if (!node->tasks.empty() && !force) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " may still be running job ", Number(node->tasks.begin()->job),
        "; start its agent so that the job can end, or give it up with "
        "--force"));
  }
  Forget(*node, "it was removed from the cluster");
  return absl::OkStatus();
}

void NodeController::StopWaitingForRoom(JobId id) {
  const auto job = state_.jobs.find(id);
  if (job == state_.jobs.end() || !job->second.cancellation) return;
  const Attempt* attempt = job->second.LiveAttempt();
  if (attempt == nullptr || attempt->SlowestPhase() < Phase::kExited) return;
  std::map<TaskId, std::string> waiting;
  for (int rank = 0; rank < std::ssize(attempt->tasks); ++rank) {
    if (const Task& task = attempt->tasks[rank]; !task.IsFinished())
      waiting[{id, attempt->number, rank}] = task.allocation.node;
  }
  for (const auto& [task, node] : waiting)
    attempts_.GiveUpTask(
        nodes_.Get(node), task,
        "it was cancelled while the scheduler had no room for its files, which "
        "the node goes on offering for a day");
}

void NodeController::Forget(Node& node, const std::string& cause) {
  while (!node.tasks.empty())
    attempts_.GiveUpTask(node, *node.tasks.begin(), cause);
  const std::string name = node.info.name;
  silences_.Clear(name);
  awaited_results_.Clear(name);
  reprieved_.erase(name);
  nodes_.Remove(name);
  observer_->MarkSlot(name, /*has_node=*/false);
}

Node* NodeController::NodeOf(StreamId stream_id) {
  const auto name = node_of_stream_.find(stream_id);
  return name == node_of_stream_.end() ? nullptr : &nodes_.Get(name->second);
}

void NodeController::TakeHealth(Node& node, Health health) {
  node.health = std::move(health);
  // Or a pool would start machine after machine for an input that fits on none.
  if (state_.MachineOf(node.info.name) != nullptr)
    node.health.disk_room_bytes = INT64_MAX;
  for (const Gpu& gpu : node.info.gpus) {
    const auto fault = node.health.broken_gpus.find(gpu.uuid);
    if (fault == node.health.broken_gpus.end() ||
        node.conditions.known_faults.contains(gpu.uuid))
      continue;
    nodes_.SetAside(node, absl::StrCat("GPU ", gpu.index, " ", fault->second),
                    /*on_probation=*/false);
    for (const TaskId id : node.tasks) {
      if (std::ranges::count(state_.TaskOf(id).allocation.gpus, gpu.uuid,
                             &Gpu::uuid) > 0)
        attempts_.StopForGpuFault(
            jobs_.Get(id.job),
            absl::StrCat("GPU ", gpu.index, " of ", node.info.name, " ",
                         fault->second));
    }
  }
  if (std::exchange(node.conditions.known_faults, node.health.broken_gpus) !=
      node.health.broken_gpus)
    nodes_.MarkChanged(node.info.name);
  index_.Reindex(node);
  observer_->OnPoolNodeJoined(node);
}

void NodeController::GiveUpNode(Node& node, absl::Duration silence) {
  node.conditions.lost = true;
  nodes_.MarkChanged(node.info.name);
  passes_.Request();  // Its pool may replace it.
  const absl::Duration timeout_left =
      kResultsTimeoutFactor * timeouts_.node - silence;
  for (const TaskId id : std::set(node.tasks)) {
    const Job& job = jobs_.Get(id.job);
    if (timeout_left > absl::ZeroDuration() && !job.cancellation &&
        job.LiveAttempt()->HasCompleted()) {
      awaited_results_.Set(node.info.name, state_.now.steady + timeout_left);
    } else {
      attempts_.GiveUpTask(
          node, id, "it was out of reach for " + RoundedDuration(silence));
    }
  }
}

void NodeController::Expire() {
  const bool most_are_silent = silences_.size() > node_of_stream_.size();
  while (const std::optional<std::string> name =
             silences_.TakeExpired(state_.now.steady)) {
    if (most_are_silent && reprieved_.insert(*name).second) {
      silences_.Set(
          *name, state_.now.steady + (kMassSilenceFactor - 1) * timeouts_.node);
      continue;
    }
    const int factor = reprieved_.erase(*name) > 0 ? kMassSilenceFactor : 1;
    GiveUpNode(nodes_.Get(*name), factor * timeouts_.node);
  }
  while (const std::optional<std::string> name =
             awaited_results_.TakeExpired(state_.now.steady))
    GiveUpNode(nodes_.Get(*name), kResultsTimeoutFactor * timeouts_.node);
}

std::optional<absl::Duration> NodeController::TimeoutLeft(
    const std::string& node) const {
  if (const std::optional<absl::Duration> due = awaited_results_.Due(node))
    return *due - state_.now.steady;
  std::optional<absl::Duration> due = silences_.Due(node);
  if (due && silences_.size() > node_of_stream_.size() &&
      !reprieved_.contains(node))
    *due += (kMassSilenceFactor - 1) * timeouts_.node;
  return due ? std::optional(*due - state_.now.steady) : std::nullopt;
}

}  // namespace muster::scheduler
