#ifndef MUSTER_TESTS_SIMULATION_NODE_H_
#define MUSTER_TESTS_SIMULATION_NODE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "agent/reconciler.h"
#include "tests/simulation/common.h"

namespace muster::simulation {

struct Offer {
  core::TaskId task;
  core::Part part;
};

// A machine with an agent. The reconciler is the real one; the tasks' runners,
// processes and directories are models, which move when they are told to.
class Node {
 public:
  Node(std::string name, int gpus, Dice& dice, Truth& truth)
      : name_(std::move(name)), gpus_(gpus), dice_(dice), truth_(truth) {}

  const std::string& name() const { return name_; }
  int gpus() const { return gpus_; }
  bool HasAgent() const { return reconciler_.has_value(); }
  bool HasTasks() const { return !tasks_.empty(); }

  void StartAgent();
  // Processes run on.
  void KillAgent();
  // They die, and whatever was not flushed may be gone.
  void CutPower();
  // An outsider takes a GPU, or all leave.
  void ChangeHealth(bool healthy);

  // The control stream.
  wire::AttachRequest Greet();
  std::optional<wire::AttachRequest> TakeUpdates();
  void Receive(const wire::AttachResponse& orders) {
    Perform(reconciler_->Receive(orders));
  }

  // Moves one task on. Only with `connected` can it store its results. Returns
  // its part of a save if it offers one.
  std::optional<Offer> Step(bool connected, absl::Time now);

 private:
  struct Task {
    wire::Assignment assignment;
    // The runner's, and lost with the agent.
    wire::Phase phase = wire::PHASE_STAGING;
    bool released = false;
    // The supervisor's.
    bool started = false;
    bool asked_to_stop = false;
    std::optional<wire::Failure> failure;
    int64_t offers = 0;
    int64_t save_round = 0;
  };

  Truth::Run& RunOf(const Task& task);
  void Perform(const agent::Reconciler::Actions& actions);
  void Stage(Task& task, absl::Time now);
  void Spawn(Task& task);
  void WriteCheckpoint(const Task& task);
  Offer MakeOffer(Task& task);
  std::optional<Offer> Compute(Task& task, absl::Time now);
  void Follow(Task& task, bool connected);
  void Enter(Task& task, wire::Phase phase);

  const std::string name_;
  const int gpus_;
  Dice& dice_;
  Truth& truth_;
  int agents_started_ = 0;

  wire::Health health_;
  std::optional<agent::Reconciler> reconciler_;
  std::map<agent::TaskKey, Task> tasks_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_NODE_H_
