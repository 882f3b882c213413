#include "scheduler/core/pool_controller.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

// Like machines differ a little in memory, and the least is safe to count on.
bool IsCoveredBy(const NodeInfo& seen, const NodeInfo& shape) {
  const auto kind = [](const Gpu& gpu) {
    return std::tie(gpu.model, gpu.memory_bytes);
  };
  return std::ranges::equal(seen.gpus, shape.gpus, {}, kind, kind) &&
         seen.millicpus == shape.millicpus &&
         seen.memory_bytes <= shape.memory_bytes &&
         seen.runtimes == shape.runtimes;
}

// Why a pool's new node cannot run jobs yet, or "".
std::string FlawOf(const Pool& pool, const Node& node) {
  if (const auto gpus = std::ssize(node.info.gpus); gpus < pool.gpus)
    return absl::StrCat("it has ", Count(gpus, "GPU"), ", not ", pool.gpus,
                        "; check its driver, and the pool's --gpus");
  if (node.IsSetAside())
    return node.conditions.set_aside.value_or(node.health.unfit);
  for (const Gpu& gpu : node.info.gpus) {
    if (const std::string* block = node.BlockOn(gpu))
      return absl::StrCat("GPU ", gpu.index, " ", *block);
  }
  return node.info.runs_as_owner && !node.health.knows_accounts
             ? "it has not said which Unix accounts it has"
             : "";
}

// A success ends only the failure of the same operation.
void NoteUpkeep(Pool& pool, std::string_view operation,
                const absl::Status& outcome) {
  const std::string start = absl::StrCat(operation, " failed: ");
  if (!outcome.ok()) {
    pool.upkeep_error = absl::StrCat(start, outcome.message());
  } else if (pool.upkeep_error.starts_with(start)) {
    pool.upkeep_error.clear();
  }
}

Slot* SlotOf(Pool& pool, std::string_view node) {
  const int number = pool.NumberOf(node);
  return number > 0 && number <= std::ssize(pool.slots)
             ? &pool.slots[number - 1]
             : nullptr;
}

}  // namespace

absl::Status NoSuchPool(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no pool '",
                                          Printable(name.substr(0, 80)),
                                          "'; `muster pools` lists them"));
}

void PoolController::TakeChanges(Changes& changes) {
  for (const std::string& name : std::exchange(changed_pools_, {})) {
    if (const auto pool = own_.pools.find(name); pool != own_.pools.end()) {
      changes.pools.push_back(static_cast<const PoolRecord&>(pool->second));
    } else {
      changes.removed_pools.push_back(name);
    }
  }
  changes.machines = std::exchange(changed_machines_, {});
}

void PoolController::Load(const std::vector<PoolRecord>& pools,
                          const std::vector<PoolMachine>& machines) {
  for (const PoolRecord& record : pools) {
    Pool& pool = own_.pools[record.name] = {record};
    Pause(pool, pool.Backoff() - state_.now.Since(pool.failure_time));
  }
  for (const PoolMachine& machine : machines) {
    Pool& pool = own_.pools.at(machine.pool);
    pool.machines[machine.node] = machine;
    // Like every node, it gets the whole of its time again.
    if (machine.IsStarting())
      boots_.Set(machine.node, state_.now.steady + pool.boot_timeout);
  }
  for (auto& [name, pool] : own_.pools) MakeSlots(pool);
}

void PoolController::Set(PoolSettings settings) {
  Pool& pool = own_.pools[settings.name];
  static_cast<PoolRecord&>(pool) = {std::move(settings), pool.removing};
  pool.upkeep_error.clear();
  Pause(pool, absl::ZeroDuration());
  changed_pools_.insert(pool.name);
  MakeSlots(pool);
  index_.RebuildGroups();
}

absl::Status PoolController::Remove(std::string_view name, bool force) {
  const auto found = own_.pools.find(name);
  if (found == own_.pools.end()) return NoSuchPool(name);
  Pool& pool = found->second;
  pool.removing = true;
  pool.suspended = false;
  pool.error = pool.upkeep_error = "";
  changed_pools_.insert(pool.name);
  MakeSlots(pool);
  index_.RebuildGroups();
  if (!force) return absl::OkStatus();
  while (!pool.machines.empty())
    EndMachine(pool, pool.machines.begin()->second, "its pool was removed");
  own_.pools.erase(found);
  return absl::OkStatus();
}

void PoolController::EmptyAll() {
  for (auto& [name, pool] : own_.pools) pool.is_emptying = true;
  passes_.Request();
}

void PoolController::ReportCreation(const PoolMachine& asked,
                                    const absl::Status& outcome) {
  const auto [pool, machine] = FindMachine(asked);
  if (machine == nullptr || machine->phase != PoolMachine::Phase::kOrdered)
    return;
  if (outcome.ok()) {
    SetPhase(*machine, PoolMachine::Phase::kBooting);
  } else {
    FailToStart(*pool, *machine, std::string(outcome.message()));
  }
}

void PoolController::ReportDeletion(const PoolMachine& asked,
                                    const absl::Status& outcome) {
  const auto [pool, machine] = FindMachine(asked);
  if (machine == nullptr) return;
  NoteUpkeep(*pool, absl::StrCat("deleting ", machine->node), outcome);
  if (outcome.ok()) EndMachine(*pool, *machine, "its machine was deleted");
}

void PoolController::ReportMachines(
    const Pool& asked, const absl::StatusOr<std::set<std::string>>& listed) {
  const auto found = own_.pools.find(asked.name);
  if (found == own_.pools.end()) return;
  Pool& pool = found->second;
  NoteUpkeep(pool, "listing its machines", listed.status());
  if (!listed.ok()) return;

  for (const auto& [name, before] : asked.machines) {
    PoolMachine* machine = FindMachine(before).second;
    if (machine == nullptr || machine->phase != PoolMachine::Phase::kJoined ||
        before.phase != PoolMachine::Phase::kJoined || listed->contains(name))
      continue;
    // With jobs on it, a listing that went wrong would cost too much.
    const auto node = state_.nodes.find(name);
    if (node != state_.nodes.end() && !node->second.IsOnline() &&
        node->second.tasks.empty())
      Retire(pool, *machine);
  }
  for (const std::string& name : *listed) {
    if (pool.NumberOf(name) > 0 && !pool.machines.contains(name) &&
        !asked.machines.contains(name) && !state_.nodes.contains(name))
      SetPhase(AddMachine(pool, name), PoolMachine::Phase::kDeleting);
  }
  if (asked.removing && pool.removing && asked.machines.empty() &&
      pool.machines.empty()) {
    changed_pools_.insert(pool.name);
    own_.pools.erase(found);
    passes_.Request();
  }
}

std::pair<Pool*, PoolMachine*> PoolController::FindMachine(
    const PoolMachine& asked) {
  const auto found = MachineOf(asked.node);
  return found.second != nullptr && found.second->start_time == asked.start_time
             ? found
             : std::pair<Pool*, PoolMachine*>();
}

std::pair<Pool*, PoolMachine*> PoolController::MachineOf(
    std::string_view node) {
  const auto pool = own_.pools.find(node.substr(0, node.rfind('-')));
  if (pool == own_.pools.end()) return {};
  const auto machine = pool->second.machines.find(node);
  return {&pool->second,
          machine == pool->second.machines.end() ? nullptr : &machine->second};
}

void PoolController::MakeSlots(Pool& pool) {
  std::vector<Slot> slots;
  for (int number = 1; !pool.removing && number <= pool.max_nodes; ++number) {
    Slot& slot = slots.emplace_back(pool.MakeSlot(number));
    const std::string& name = slot.info.name;
    slot.machine = MachineOf(name).second;
    slot.has_node = state_.nodes.contains(name);
    if (const Slot* before = SlotOf(pool, name))
      slot.failures = before->failures;
  }
  pool.slots = std::move(slots);
}

void PoolController::MarkSlot(std::string_view node, bool has_node) {
  Pool* pool = MachineOf(node).first;
  if (Slot* slot = pool == nullptr ? nullptr : SlotOf(*pool, node))
    slot->has_node = has_node;
}

void PoolController::Pause(Pool& pool, absl::Duration pause) {
  pool.is_pausing = pause > absl::ZeroDuration();
  pool_pauses_.Clear(pool.name);
  if (pool.is_pausing) pool_pauses_.Set(pool.name, state_.now.steady + pause);
  passes_.Request();
}

PoolMachine& PoolController::AddMachine(Pool& pool, const std::string& node) {
  PoolMachine& machine = pool.machines[node] = {
      .node = node,
      .pool = pool.name,
      .start_time = state_.now.wall,
      .price = pool.price,
      .gpus = pool.seen ? static_cast<int>(pool.seen->gpus.size()) : pool.gpus};
  if (Slot* slot = SlotOf(pool, node)) slot->machine = &machine;
  boots_.Set(node, state_.now.steady + pool.boot_timeout);
  changed_machines_.push_back(machine);
  return machine;
}

void PoolController::SetPhase(PoolMachine& machine, PoolMachine::Phase phase) {
  machine.phase = phase;
  if (!machine.IsStarting()) boots_.Clear(machine.node);
  changed_machines_.push_back(machine);
  passes_.Request();
}

absl::Status PoolController::CheckIsExpected(const std::string& node) {
  const auto [pool, machine] = MachineOf(node);
  if (pool == nullptr || pool->NumberOf(node) == 0 ||
      state_.nodes.contains(node) ||
      (machine != nullptr && !machine->IsLeaving()))
    return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      "'", node, "' is a name of the pool ", pool->name,
      ", which is waiting for no such machine; give another --name"));
}

void PoolController::OnPoolNodeJoined(Node& node) {
  const auto [pool, machine] = MachineOf(node.info.name);
  if (machine == nullptr || !machine->IsStarting()) return;
  node.is_arriving = true;
  if (const std::string flaw = FlawOf(*pool, node); !flaw.empty()) {
    // Others may pass within the boot timeout.
    if (node.conditions.set_aside || std::ssize(node.info.gpus) < pool->gpus)
      FailToStart(*pool, *machine,
                  absl::StrCat(machine->node, " joined, but ", flaw));
    return index_.Reindex(node);
  }
  node.is_arriving = false;
  node.idle_since = state_.now.steady;
  machine->gpus = static_cast<int>(node.info.gpus.size());
  SetPhase(*machine, PoolMachine::Phase::kJoined);
  node.conditions.labels = pool->AllLabels();
  nodes_.Touch(node);
  if (Slot* slot = SlotOf(*pool, machine->node)) slot->failures = 0;

  // A part of a gang is no success yet.
  if (pool->failures > 0 && machine->start_time > pool->failure_time &&
      std::ranges::none_of(pool->machines, [](const auto& other) {
        return other.second.IsStarting();
      })) {
    pool->failures = 0;
    pool->error.clear();
    changed_pools_.insert(pool->name);
  }
  const NodeInfo shape = ShapeOf(node.info);
  if (pool->seen && IsCoveredBy(*pool->seen, shape)) return;
  pool->seen = shape;
  changed_pools_.insert(pool->name);
  MakeSlots(*pool);
  index_.RebuildGroups();
}

void PoolController::FailToStart(Pool& pool, PoolMachine& machine,
                                 std::string words) {
  if (Slot* slot = SlotOf(pool, machine.node)) ++slot->failures;
  // Machines that were asked for together fail as one.
  if (pool.failures == 0 || machine.start_time > pool.failure_time)
    ++pool.failures;
  pool.failure_time = state_.now.wall;
  pool.error = std::move(words);
  changed_pools_.insert(pool.name);
  Pause(pool, pool.Backoff());
  Retire(pool, machine);
}

void PoolController::Retire(Pool& pool, PoolMachine& machine) {
  Node* node = nodes_.Find(machine.node).value_or(nullptr);
  const bool is_busy = node != nullptr && !node->tasks.empty();
  SetPhase(machine, is_busy ? PoolMachine::Phase::kDraining
                            : PoolMachine::Phase::kDeleting);
  if (node == nullptr) return;
  node->conditions.drained = "drained, since its pool is removing it";
  nodes_.Touch(*node);
  if (!node->health.knows_accounts) return;
  for (const JobId id : state_.waiting) {
    const std::string& account = state_.jobs.at(id).spec->demand.account;
    if (node->LacksAccount(account) &&
        pool.missing_accounts.insert(account).second)
      changed_pools_.insert(pool.name);
  }
}

void PoolController::EndMachine(Pool& pool, PoolMachine& machine,
                                const std::string& cause) {
  const std::string name = machine.node;
  if (Node* node = nodes_.Find(name).value_or(nullptr)) {
    if (node->IsOnline()) node_controller_.Detach(*node->stream_id);
    node_controller_.Forget(*node, cause);
  }
  machine.end_time = state_.now.wall;
  SetPhase(machine, PoolMachine::Phase::kDeleting);
  if (Slot* slot = SlotOf(pool, name)) slot->machine = nullptr;
  pool.machines.erase(name);
}

void PoolController::SetPrice(Task& task, const Demand& demand) {
  const PoolMachine* machine = MachineOf(task.allocation.node).second;
  if (machine == nullptr) return;
  task.pool = machine->pool;
  task.price =
      machine->price *
      PartOfPrice(state_.nodes.at(task.allocation.node).info, demand.exclusive,
                  task.allocation.Milligpus(), task.allocation.millicpus);
}

void PoolController::Expire() {
  while (const std::optional<std::string> name =
             boots_.TakeExpired(state_.now.steady)) {
    const auto [pool, machine] = MachineOf(*name);
    const auto node = state_.nodes.find(*name);
    const char* remedy = machine->phase == PoolMachine::Phase::kOrdered
                             ? ", nor did its provider finish creating it; "
                               "check that, or raise --boot-timeout"
                             : "; check that it starts an agent which can "
                               "reach the scheduler, or raise --boot-timeout";
    FailToStart(
        *pool, *machine,
        node != state_.nodes.end() && node->second.IsOnline()
            ? absl::StrCat(*name, " joined, but ", FlawOf(*pool, node->second))
            : absl::StrCat(*name, " did not join within ",
                           TypedDuration(pool->boot_timeout), remedy));
  }
  while (const std::optional<std::string> name =
             pool_pauses_.TakeExpired(state_.now.steady)) {
    if (const auto pool = own_.pools.find(*name); pool != own_.pools.end())
      Pause(pool->second, absl::ZeroDuration());
  }
}

void PoolController::Rescale() {
  const Scaling scaling = policy_.Scale(state_);
  for (const std::string& node : scaling.to_start)
    AddMachine(*MachineOf(node).first, node);
  for (const std::string& node : scaling.to_retire) {
    const auto [pool, machine] = MachineOf(node);
    Retire(*pool, *machine);
  }
  passes_.next_scaling = scaling.next_change;
  scaling_rests_until_ = state_.now.steady + scaling.rest;
}

}  // namespace muster::scheduler
