#ifndef MUSTER_SCHEDULER_CORE_POOL_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_POOL_CONTROLLER_H_

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/node.h"
#include "scheduler/core/node_controller.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/nodes.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/pool.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

absl::Status NoSuchPool(std::string_view name);

// Owns the pools, and orders and retires their machines as the policy says.
class PoolController final : private NodeController::Observer {
 public:
  PoolController(ClusterState& state, Nodes& nodes, NodeIndex& index,
                 NodeController& node_controller, Policy& policy,
                 PassTimer& passes)
      : state_(state),
        own_(state),
        nodes_(nodes),
        index_(index),
        node_controller_(node_controller),
        policy_(policy),
        passes_(passes) {
    node_controller.set_observer(*this);
  }

  // NodeIndex::RebuildGroups must follow.
  void Load(const std::vector<PoolRecord>& pools,
            const std::vector<PoolMachine>& machines);
  void TakeChanges(Changes& changes);
  void Expire();
  absl::Duration NextDeadline() const {
    return std::min({boots_.Next(), pool_pauses_.Next(), NextScaling()});
  }
  absl::Duration NextScaling() const {
    return std::max(passes_.next_scaling, scaling_rests_until_);
  }
  // Right after a pass.
  void Rescale();
  void SetPrice(Task& task, const Demand& demand);

  // Makes or changes one, and forgets what it had learnt.
  void Set(PoolSettings settings);
  // Without `force` it stays until its provider has listed no machine.
  absl::Status Remove(std::string_view name, bool force);
  void EmptyAll();

  // What a provider answered. `asked` is as it was before the question.
  void ReportCreation(const PoolMachine& asked, const absl::Status& outcome);
  void ReportDeletion(const PoolMachine& asked, const absl::Status& outcome);
  // A machine that nothing accounts for is to be deleted.
  void ReportMachines(const Pool& asked,
                      const absl::StatusOr<std::set<std::string>>& listed);

 private:
  // A pool's names are for the machines that it has asked for.
  absl::Status CheckIsExpected(const std::string& node) override;
  void MarkSlot(std::string_view node, bool has_node) override;
  void OnPoolNodeJoined(Node& node) override;

  // The pool that such a name would be of, and its machine. Either may be null.
  std::pair<Pool*, PoolMachine*> MachineOf(std::string_view node);
  // The same, but only if it is that very machine.
  std::pair<Pool*, PoolMachine*> FindMachine(const PoolMachine& asked);
  // NodeIndex::RebuildGroups must follow.
  void MakeSlots(Pool& pool);
  void Pause(Pool& pool, absl::Duration pause);
  PoolMachine& AddMachine(Pool& pool, const std::string& node);
  void SetPhase(PoolMachine& machine, PoolMachine::Phase phase);
  void FailToStart(Pool& pool, PoolMachine& machine, std::string words);
  // Drains the node, and has its machine deleted if it is empty.
  void Retire(Pool& pool, PoolMachine& machine);
  void EndMachine(Pool& pool, PoolMachine& machine, const std::string& cause);

  const ClusterState& state_;
  PoolsState& own_;
  Nodes& nodes_;
  NodeIndex& index_;
  NodeController& node_controller_;
  Policy& policy_;
  PassTimer& passes_;

  Timers<std::string> boots_;
  Timers<std::string> pool_pauses_;
  absl::Duration scaling_rests_until_ = -absl::InfiniteDuration();
  std::set<std::string> changed_pools_;
  std::vector<PoolMachine> changed_machines_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_POOL_CONTROLLER_H_
