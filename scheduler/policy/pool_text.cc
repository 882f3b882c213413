#include "scheduler/policy/pool_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/policy/growth.h"
#include "scheduler/policy/refusal_text.h"

namespace muster::scheduler {
namespace {

constexpr size_t kPoolsNamed = 8;

bool CouldUsePool(const WaitingJob& waiting_job, const Pool& pool) {
  return std::ranges::any_of(pool.slots, [&](const Slot& slot) {
    return CouldUse(*waiting_job.queue, waiting_job.demand(), slot);
  });
}

std::string DescribeNodeOf(const Pool& pool) {
  const NodeInfo& info = pool.slots.front().info;
  std::string text = Count(std::ssize(info.gpus), "GPU");
  if (!info.gpus.empty() && !info.gpus.front().model.empty())
    absl::StrAppend(&text, " (", info.gpus.front().model, ")");
  if (pool.KnowsCpus())
    absl::StrAppend(&text, ", ", FormatCpus(info.millicpus));
  if (pool.seen || pool.memory_bytes > 0)
    absl::StrAppend(&text, ", ", FormatSize(info.memory_bytes), " of memory");
  return text;
}

std::string WhyPoolStays(const WaitingJob& waiting_job, const Pool& pool) {
  if (pool.suspended) return "is suspended";
  if (pool.is_emptying) return "is being emptied until the scheduler restarts";
  if (!CouldUsePool(waiting_job, pool))
    return absl::StrCat("has no node that it fits: each has ",
                        DescribeNodeOf(pool));
  if (const std::string& account = waiting_job.demand().account;
      pool.missing_accounts.contains(account))
    return absl::StrCat("has nodes without the Unix account ", account,
                        "; an admin can add it, and run `muster pools set ",
                        pool.name, "`");
  if (pool.is_pausing)
    return absl::StrCat(
        "has failed ", Count(pool.failures, "time"),
        " in a row, and tries again after ", RoundedDuration(pool.Backoff()),
        ", or when an admin runs `muster pools set ", pool.name, "`");
  return absl::StrCat("has ", pool.machines.size(), " of its at most ",
                      Count(pool.max_nodes, "node"));
}

}  // namespace

const Pool* FailingPoolFor(const ClusterState& state,
                           const WaitingJob& waiting_job) {
  for (const auto& [name, pool] : state.pools) {
    // A machine that failed keeps its slot until it is deleted.
    const bool is_clearing_up =
        pool.failures > 0 &&
        std::ranges::any_of(pool.machines, [](const auto& machine) {
          return machine.second.phase == PoolMachine::Phase::kDeleting;
        });
    if ((pool.is_pausing || pool.suspended || is_clearing_up) &&
        CouldUsePool(waiting_job, pool))
      return &pool;
  }
  return nullptr;
}

std::string DescribeFailure(const Pool& pool) {
  return absl::StrCat("the pool ", pool.name,
                      " could not start a node: ", pool.error);
}

std::string DescribeAwaitedNodes(const ClusterState& state,
                                 std::span<const std::string> nodes) {
  std::string text =
      absl::StrCat("waiting for ", ListSome(nodes, kPoolsNamed), " to start");
  const auto pool =
      state.pools.find(nodes.front().substr(0, nodes.front().rfind('-')));
  if (pool != state.pools.end() && !pool->second.error.empty())
    absl::StrAppend(&text, "; at its last try, ",
                    DescribeFailure(pool->second));
  return text;
}

std::vector<std::string> DescribePoolsFor(const ClusterState& state,
                                          const WaitingJob& waiting_job) {
  std::vector<std::string> sentences;
  for (const auto& [name, pool] : state.pools) {
    if (sentences.size() == kPoolsNamed) break;
    if (pool.slots.empty() ||
        !HasAll(pool.slots.front().labels, waiting_job.queue->node_labels))
      continue;
    sentences.push_back(absl::StrCat("The pool ", name, " ",
                                     WhyPoolStays(waiting_job, pool), "."));
    if (!pool.upkeep_error.empty())
      sentences.push_back("Its provider says: " + pool.upkeep_error);
  }
  return sentences;
}

std::string DescribeExcessOverPools(const NodeGroup& group,
                                    const Demand& demand) {
  std::vector<std::string> parts;
  int64_t other_nodes = std::ssize(group.nodes);
  for (const Slot* slot : group.slots) {
    other_nodes -= slot->has_node ? 1 : 0;
    const Pool& pool = *slot->pool;
    if (slot == &pool.slots.front())
      parts.push_back(absl::StrCat("the pool ", pool.name, " has at most ",
                                   Count(pool.max_nodes, "node"), " with ",
                                   DescribeNodeOf(pool), " each"));
  }
  if (other_nodes > 0)
    parts.push_back(absl::StrCat("`muster nodes` shows ",
                                 Count(other_nodes, "other node")));
  return absl::StrCat(
      "the job asks for ", DescribeDemand(demand), ", but ",
      ListSome(parts, kPoolsNamed), "; ask for less",
      demand.gpus > 1 && !demand.ddp && demand.nodes == 0
          ? ", run it on several nodes with --ddp"
          : "",
      OrAllowOtherNodes(demand),
      ", or have an admin change a pool with `muster pools set`");
}

}  // namespace muster::scheduler
