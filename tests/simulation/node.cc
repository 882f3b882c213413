#include "tests/simulation/node.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/exit_codes.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/agents/messages.h"

namespace muster::simulation {
namespace {

wire::Failure MakeFailure(wire::FailureKind kind, int exit_code,
                          absl::Time now) {
  wire::Failure failure;
  failure.set_kind(kind);
  failure.set_exit_code(exit_code);
  *failure.mutable_time() = ToMessage(now);
  return failure;
}

}  // namespace

void Node::StartAgent() {
  reconciler_.emplace();
  ++agents_started_;

  health_.set_revision(0);
  reconciler_->Record(health_);
  std::erase_if(tasks_,
                [](const auto& entry) { return !entry.second.started; });
  for (auto& [key, task] : tasks_) {
    task.phase = wire::PHASE_STAGING;
    task.released = false;
    reconciler_->Adopt(task.assignment.id());
  }
}

void Node::KillAgent() { reconciler_.reset(); }

void Node::CutPower() {
  KillAgent();
  for (auto& [key, task] : tasks_) {
    if (!task.started || (!RunOf(task).alive && dice_.OneIn(2))) continue;
    RunOf(task).alive = false;
    RunOf(task).erased = true;
    task.failure = MakeFailure(wire::FAILURE_KIND_LOST, kExitMusterFailed,
                               absl::UnixEpoch());
    task.started =
        dice_.OneIn(2);  // Otherwise not even its marker was flushed.
  }
}

void Node::ChangeHealth(bool healthy) {
  health_.clear_held_gpus();
  if (!healthy)
    (*health_
          .mutable_held_gpus())[absl::StrCat(name_, "/", dice_.Below(gpus_))] =
        "is held";
  health_.set_revision(health_.revision() + 1);
  if (reconciler_) reconciler_->Record(health_);
}

wire::AttachRequest Node::Greet() {
  wire::AttachRequest request = reconciler_->BeginStream();
  wire::Hello& hello = *request.mutable_hello();
  hello.set_protocol_version(wire::PROTOCOL_CURRENT);
  hello.set_node(name_);
  hello.set_agent_id(name_);
  hello.set_process_id(absl::StrCat(agents_started_));

  hello.set_millicpus(4000);
  hello.set_memory_bytes(kGiB);
  for (int index = 0; index < gpus_; ++index) {
    v1::Gpu& gpu = *hello.add_gpus();
    gpu.set_index(index);
    gpu.set_uuid(absl::StrCat(name_, "/", index));
  }
  return request;
}

std::optional<wire::AttachRequest> Node::TakeUpdates() {
  return reconciler_->HasUpdates() ? std::optional(reconciler_->TakeUpdates())
                                   : std::nullopt;
}

std::optional<Offer> Node::Step(bool connected, absl::Time now) {
  if (tasks_.empty()) return std::nullopt;
  const auto chosen = dice_.Among(tasks_);
  Task& task = chosen->second;
  if (task.started && RunOf(task).alive && dice_.OneIn(2))
    return Compute(task, now);
  if (!HasAgent()) return std::nullopt;
  if (task.phase != wire::PHASE_FINISHED) {
    task.started ? Follow(task, connected) : Stage(task, now);
  } else if (task.released) {
    const agent::TaskKey key = chosen->first;
    tasks_.erase(chosen);
    Perform(reconciler_->Forget(key));
  }
  return std::nullopt;
}

Truth::Run& Node::RunOf(const Task& task) {
  return truth_.runs.at(core::FromWire(task.assignment.id()));
}

void Node::Perform(const agent::Reconciler::Actions& actions) {
  for (const agent::TaskKey& key : actions.release) {
    Task& task = tasks_.at(key);
    task.released = task.asked_to_stop = true;
    task.assignment.set_goal(wire::GOAL_STOP);
  }
  for (const wire::Assignment& assignment : actions.update) {
    Task& task = tasks_.at(agent::TaskKey(assignment.id()));
    if (assignment.goal() > task.assignment.goal())
      task.assignment = assignment;
    task.save_round = std::max(task.save_round, assignment.save_round());
    task.asked_to_stop |= assignment.goal() == wire::GOAL_STOP;
  }
  for (const wire::Assignment& assignment : actions.start) {
    Require(tasks_.emplace(agent::TaskKey(assignment.id()), Task{assignment})
                .second,
            name_, " has two runners in one directory");
  }
}

void Node::Stage(Task& task, absl::Time now) {
  if (task.assignment.goal() == wire::GOAL_STOP) {
    Enter(task, wire::PHASE_FINISHED);
  } else if (task.phase == wire::PHASE_STAGING && dice_.OneIn(30)) {
    task.failure =
        MakeFailure(wire::FAILURE_KIND_NODE_FAULT, kExitMusterFailed, now);
    Enter(task, wire::PHASE_FINISHED);
  } else if (task.assignment.goal() == wire::GOAL_RUN) {
    Spawn(task);
  } else if (task.phase == wire::PHASE_STAGING) {
    Enter(task, wire::PHASE_READY);
  }
}

void Node::Spawn(Task& task) {
  const core::TaskId id = core::FromWire(task.assignment.id());
  const auto earlier = truth_.runs.find(id);
  Require(earlier == truth_.runs.end() || earlier->second.erased, "attempt ",
          id.attempt, " of job ", Number(id.job), " starts twice on ", name_);
  const std::vector<std::string> gpus(task.assignment.gpu_uuids().begin(),
                                      task.assignment.gpu_uuids().end());
  const int share = std::stoi(task.assignment.spec().command(0));
  for (const std::string& gpu : gpus) {
    int used = share;
    for (const auto& [other, run] : truth_.runs)
      used += run.alive && std::ranges::count(run.gpus, gpu) > 0 ? run.gpu_share
                                                                 : 0;
    Require(used <= core::kWholeGpu, "job ", Number(id.job),
            " starts on the GPU ", gpu, ", which is in use");
  }
  truth_.runs[id] = {.gpus = gpus, .gpu_share = share};
  task.started = true;
}

// A gang begins each checkpoint together, and each task ends it in its own
// time.
void Node::WriteCheckpoint(const Task& task) {
  if (Truth::Run& own = RunOf(task); own.written < own.begun) {
    own.written = own.begun;
    return;
  }
  std::vector<Truth::Run*> gang;
  core::TaskId id = core::FromWire(task.assignment.id());
  for (id.node_rank = 0; id.node_rank < task.assignment.num_nodes();
       ++id.node_rank) {
    const auto run = truth_.runs.find(id);
    if (run == truth_.runs.end() || !run->second.alive ||
        run->second.written < run->second.begun)
      return;
    gang.push_back(&run->second);
  }
  for (Truth::Run* run : gang) ++run->begun;
  if (dice_.OneIn(2)) ++RunOf(task).written;
}

Offer Node::MakeOffer(Task& task) {
  const Truth::Run& run = RunOf(task);
  return {core::FromWire(task.assignment.id()),
          {.sequence = ++task.offers,
           .digest = absl::StrCat(run.written),
           .version = run.written,
           .progress_version = run.written,
           .rests_in_round = run.written == run.begun ? task.save_round : 0}};
}

std::optional<Offer> Node::Compute(Task& task, absl::Time now) {
  int steps = task.assignment.num_nodes() == 1 ? 2 : 12;
  // An elastic job must last until it is worth resizing.
  if (task.assignment.spec().max_gpus() > 0 && !task.asked_to_stop &&
      !task.failure)
    steps = 100;
  if (!dice_.OneIn(steps)) {
    if (dice_.OneIn(3)) WriteCheckpoint(task);
    return MakeOffer(task);
  }
  if (!task.failure && !task.asked_to_stop && dice_.OneIn(5)) {
    // Its other processes are yet to stop.
    constexpr std::array kKinds = {
        wire::FAILURE_KIND_EXITED, wire::FAILURE_KIND_EXITED,
        wire::FAILURE_KIND_HUNG, wire::FAILURE_KIND_LOST,
        wire::FAILURE_KIND_TIME_LIMIT};
    const wire::FailureKind kind = *dice_.Among(kKinds);
    task.failure = MakeFailure(kind, dice_.OneIn(3) ? kExitToResume : 1, now);
    return std::nullopt;
  }
  RunOf(task).alive = false;
  RunOf(task).completed = !task.failure && !task.asked_to_stop;
  return std::nullopt;
}

void Node::Follow(Task& task, bool connected) {
  if (task.phase < wire::PHASE_RUNNING) {
    Enter(task, wire::PHASE_RUNNING);
  } else if (RunOf(task).alive) {
    if (task.failure && task.phase == wire::PHASE_RUNNING)
      Enter(task, wire::PHASE_FAILING);
  } else if (task.phase < wire::PHASE_EXITED) {
    Enter(task, wire::PHASE_EXITED);
  } else if (connected || task.released) {
    Enter(task, wire::PHASE_FINISHED);
  }
}

void Node::Enter(Task& task, wire::Phase phase) {
  task.phase = phase;
  wire::TaskReport report;
  *report.mutable_id() = task.assignment.id();
  report.set_phase(phase);
  report.set_first_port(20000);
  if (task.failure && phase > wire::PHASE_RUNNING)
    *report.mutable_failure() = *task.failure;
  report.set_completed(phase >= wire::PHASE_EXITED && task.started &&
                       !task.failure && RunOf(task).completed);
  Perform(reconciler_->Record(report));
}

}  // namespace muster::simulation
