// Cluster's transitions of nodes: coming, going, and being closed to work.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/verdict.h"

namespace muster::scheduler {
namespace {

// An agent that only restarts is back within this.
constexpr absl::Duration kPatienceWithRestart = absl::Seconds(3);

absl::Status CheckMayAttach(const Node& node, const Greeting& greeting) {
  const Machine& known = node.machine;
  if (known.agent_id != greeting.machine.agent_id) {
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
  if (node.agent_process == greeting.agent_process &&
      greeting.stream_number < node.stream_number)
    return absl::UnavailableError("the agent has opened a later stream");
  if (!node.IsOnline() || node.agent_process == greeting.agent_process)
    return absl::OkStatus();
  // After a crash of the machine, the old stream is about to time out.
  return absl::UnavailableError(
      absl::StrCat("an agent with the same state is still connected as '",
                   known.name, "', at ", known.address,
                   "; if this one's state directory is a copy, empty it and "
                   "give another --name"));
}

}  // namespace

absl::Status Cluster::Attach(SessionId session, Greeting greeting) {
  const std::string name = greeting.machine.name;
  RETURN_IF_ERROR(CheckIsExpected(name));
  const auto [entry, is_new] = state_.nodes.try_emplace(name);
  Node& node = entry->second;
  if (is_new) {
    node.idle_since = state_.now.steady;
    MarkSlot(name, /*has_node=*/true);
  }
  RETURN_IF_ERROR(CheckMayAttach(node, greeting));
  if (node.IsOnline())
    Detach(*node.session);  // Its stream broke, and we have not heard yet.

  const std::optional<int> had = node.machine.installed_gpus;
  const std::optional<int> has = greeting.machine.installed_gpus;
  if (node.machine != greeting.machine || node.standing.lost)
    changed_nodes_.insert(name);
  LeaveGroups(node);
  node.machine = std::move(greeting.machine);
  node.standing.lost = false;
  node.session = session;
  node.agent_process = std::move(greeting.agent_process);
  node.stream_number = greeting.stream_number;
  node.orders_sent = 0;
  node_of_session_[session] = name;
  silences_.Clear(name);
  awaited_results_.Clear(name);
  reprieved_.erase(name);
  changed_tasks_[name];

  if (had && has && *has < *had) {
    SetAside(node,
             absl::StrCat("it had ", Count(*had, "GPU"),
                          ", and its driver now shows ", *has),
             /*on_probation=*/false);
  }
  TakeHealth(node, std::move(greeting.health));
  std::set<TaskId> missing = node.tasks;
  for (const TaskReport& report : greeting.reports) {
    missing.erase(report.id);
    Apply(node, report);
  }
  // A task that the agent never got is sent again. One that may have run is
  // not.
  for (const TaskId id : missing) {
    if (TaskOf(id).status.phase >= Phase::kRunning ||
        TaskOf(id).part.sequence > 0)
      GiveUpTask(node, id, "its agent came back without the task's files");
  }
  return absl::OkStatus();
}

void Cluster::Report(SessionId session, Health health) {
  Node* node = NodeOf(session);
  if (node == nullptr || health.revision <= node->health.revision) return;
  // The cache changes with many a job, and decides nothing for those that wait.
  node->health.revision = health.revision;
  node->health.cached_inputs = health.cached_inputs;
  if (health != node->health) TakeHealth(*node, std::move(health));
}

void Cluster::Detach(SessionId session) {
  Node* node = NodeOf(session);
  if (node == nullptr) return;
  node_of_session_.erase(session);
  node->session.reset();
  silences_.Set(node->machine.name, state_.now.steady + timeouts_.node);
  // The stream of a machine that has died breaks only after a while.
  for (const TaskId id : node->tasks) {
    const Attempt& attempt = *state_.jobs.at(id.job).LiveAttempt();
    if (attempt.tasks.size() > 1 && CulpritOf(attempt) != nullptr &&
        !failed_gangs_.Due(id.job))
      failed_gangs_.Set(id.job, state_.now.steady + kPatienceWithRestart);
  }
  Reindex(*node);
}

absl::Status Cluster::Drain(std::string_view name, std::string words,
                            bool evict) {
  ASSIGN_OR_RETURN(Node* const node, FindNode(name));
  if (evict) {
    for (const TaskId id : node->tasks)
      Interrupt(state_.jobs.at(id.job),
                {Interruption::Kind::kEvicted,
                 absl::StrCat("stopped since ", name, " was ", words)});
  }
  node->standing.drained = std::move(words);
  Touch(*node);
  return absl::OkStatus();
}

absl::Status Cluster::Resume(std::string_view name) {
  ASSIGN_OR_RETURN(Node* const node, FindNode(name));
  if (const Rental* rental = RentalOf(name).second;
      rental != nullptr && rental->IsLeaving())
    return absl::FailedPreconditionError(
        absl::StrCat("the pool ", rental->pool, " is removing ", name,
                     "; it starts another node when a job needs one"));
  node->standing.drained = node->standing.set_aside = std::nullopt;
  node->standing.on_probation = false;
  ClearRecord(node->machine.name);
  Touch(*node);
  return absl::OkStatus();
}

absl::Status Cluster::Withhold(std::string_view name,
                               std::span<const int> indices,
                               const std::optional<std::string>& words) {
  ASSIGN_OR_RETURN(Node* const node, FindNode(name));
  const std::vector<Gpu>& gpus = node->machine.gpus;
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
      node->standing.withheld_gpus[gpu.uuid] = *words;
    } else {
      node->standing.withheld_gpus.erase(gpu.uuid);
    }
  }
  Touch(*node);
  return absl::OkStatus();
}

absl::Status Cluster::Label(std::string_view name, const Labels& labels) {
  ASSIGN_OR_RETURN(Node* const node, FindNode(name));
  Labels changed = node->standing.labels;
  for (const auto& [key, value] : labels) {
    changed[key] = value;
    if (value.empty() && !node->machine.labels.contains(key))
      changed.erase(key);
  }
  if (changed.size() > kMaxLabels)
    return absl::InvalidArgumentError(absl::StrCat(
        name, " would have more than ", kMaxLabels, " labels; take some off"));
  node->standing.labels = std::move(changed);
  Touch(*node);
  return absl::OkStatus();
}

absl::Status Cluster::ForgetNode(std::string_view name, bool force) {
  ASSIGN_OR_RETURN(Node* const node, FindNode(name));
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

void Cluster::Forget(Node& node, const std::string& cause) {
  while (!node.tasks.empty()) GiveUpTask(node, *node.tasks.begin(), cause);
  const std::string name = node.machine.name;
  ClearRecord(name);
  silences_.Clear(name);
  awaited_results_.Clear(name);
  reprieved_.erase(name);
  changed_nodes_.insert(name);
  LeaveGroups(node);
  MarkSlot(name, /*has_node=*/false);
  state_.nodes_by_revision.erase(node.revision);
  state_.nodes.erase(name);
}

absl::StatusOr<Node*> Cluster::FindNode(std::string_view name) {
  const auto found = state_.nodes.find(name);
  if (found != state_.nodes.end()) return &found->second;
  return absl::NotFoundError(absl::StrCat("there is no node '", Printable(name),
                                          "'; `muster nodes` lists them"));
}

Node* Cluster::NodeOf(SessionId session) {
  const auto name = node_of_session_.find(session);
  return name == node_of_session_.end() ? nullptr
                                        : &state_.nodes.at(name->second);
}

void Cluster::TakeHealth(Node& node, Health health) {
  node.health = std::move(health);
  for (const Gpu& gpu : node.machine.gpus) {
    const auto fault = node.health.broken_gpus.find(gpu.uuid);
    if (fault == node.health.broken_gpus.end() ||
        node.standing.known_faults.contains(gpu.uuid))
      continue;
    SetAside(node, absl::StrCat("GPU ", gpu.index, " ", fault->second),
             /*on_probation=*/false);
    for (const TaskId id : node.tasks) {
      if (std::ranges::count(TaskOf(id).grant.gpus, gpu.uuid, &Gpu::uuid) == 0)
        continue;
      Job& job = state_.jobs.at(id.job);
      Attempt& attempt = *job.LiveAttempt();
      if (attempt.interruption) continue;
      // Also if it is stopping: its own failure was then the fault's first
      // sign.
      attempt.interruption = {
          Interruption::Kind::kGpuFault,
          absl::StrCat("GPU ", gpu.index, " of ", node.machine.name, " ",
                       fault->second)};
      SetGoal(job, Goal::kStop);
      changed_jobs_.insert(job.id);
    }
  }
  if (std::exchange(node.standing.known_faults, node.health.broken_gpus) !=
      node.health.broken_gpus)
    changed_nodes_.insert(node.machine.name);
  Reindex(node);
  Welcome(node);
}

void Cluster::SetAside(Node& node, std::string words, bool on_probation) {
  ClearRecord(node.machine.name);
  if (on_probation && node.standing.set_aside && !node.standing.on_probation)
    return;
  node.standing.set_aside = std::move(words);
  node.standing.on_probation = on_probation;
  if (on_probation)
    probations_.Set(node.machine.name, state_.now.steady + timeouts_.probation);
  Touch(node);
}

void Cluster::Touch(Node& node) {
  changed_nodes_.insert(node.machine.name);
  Reindex(node);
}

void Cluster::JudgeNodes(const Job& job) {
  for (FailureStreaks::Blame& blame : streaks_.Record(state_, job)) {
    // A gang's node may have been removed while the others finished.
    if (const absl::StatusOr<Node*> node = FindNode(blame.node); node.ok())
      SetAside(**node, std::move(blame.words), /*on_probation=*/true);
  }
  for (const Task& task : job.attempts.back().tasks) {
    const std::string& name = task.grant.node;
    if (!streaks_.IsSuspect(name)) {
      state_.suspects.erase(name);
    } else if (state_.suspects.insert(name).second) {
      probations_.Set(name, state_.now.steady + timeouts_.probation);
    }
  }
}

void Cluster::ClearRecord(const std::string& name) {
  streaks_.Forget(name);
  state_.suspects.erase(name);
  probations_.Clear(name);
}

bool Cluster::IsAway(const Task& task) const {
  const auto node = state_.nodes.find(task.grant.node);
  return task.status.incomplete || node == state_.nodes.end() ||
         !node->second.IsOnline();
}

void Cluster::GiveUpNode(Node& node, absl::Duration silence) {
  node.standing.lost = true;
  changed_nodes_.insert(node.machine.name);
  CallForPass();  // Its pool may replace it.
  const absl::Duration patience_left =
      kResultsPatienceFactor * timeouts_.node - silence;
  for (const TaskId id : std::set(node.tasks)) {
    const Job& job = state_.jobs.at(id.job);
    if (patience_left > absl::ZeroDuration() && !job.cancellation &&
        job.LiveAttempt()->HasCompleted()) {
      awaited_results_.Set(node.machine.name,
                           state_.now.steady + patience_left);
    } else {
      GiveUpTask(node, id,
                 "it was out of reach for " + RoundedDuration(silence));
    }
  }
}

void Cluster::GiveUpSilentTasks(JobId id) {
  const Attempt attempt = *state_.jobs.at(id).LiveAttempt();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    // One that has failed by itself is no victim of its node.
    if (const Task& task = attempt.tasks[rank];
        task.status.phase < Phase::kFailing && IsAway(task))
      GiveUpTask(state_.nodes.at(task.grant.node), {id, attempt.number, rank},
                 "it was out of reach when the job failed on its other nodes");
  }
}

void Cluster::ExpireNodeTimers() {
  const bool most_are_silent = silences_.size() > node_of_session_.size();
  while (const std::optional<std::string> name =
             silences_.TakeExpired(state_.now.steady)) {
    if (most_are_silent && reprieved_.insert(*name).second) {
      silences_.Set(
          *name, state_.now.steady + (kMassSilenceFactor - 1) * timeouts_.node);
      continue;
    }
    const int factor = reprieved_.erase(*name) > 0 ? kMassSilenceFactor : 1;
    GiveUpNode(state_.nodes.at(*name), factor * timeouts_.node);
  }
  while (const std::optional<std::string> name =
             awaited_results_.TakeExpired(state_.now.steady))
    GiveUpNode(state_.nodes.at(*name), kResultsPatienceFactor * timeouts_.node);
  while (const std::optional<JobId> id =
             failed_gangs_.TakeExpired(state_.now.steady))
    GiveUpSilentTasks(*id);
  while (const std::optional<std::string> name =
             probations_.TakeExpired(state_.now.steady)) {
    ClearRecord(*name);
    const absl::StatusOr<Node*> node = FindNode(*name);
    if (!node.ok() || !std::exchange((*node)->standing.on_probation, false))
      continue;
    (*node)->standing.set_aside.reset();
    Touch(**node);
  }
}

}  // namespace muster::scheduler
