#include "scheduler/pools/provider_runner.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/local_daemon.h"
#include "common/base/status.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostOperations = 128;
constexpr absl::Duration kShortestGap = absl::Seconds(1);
constexpr absl::Duration kLongestGap = absl::Minutes(1);

// Short at first, when a script of the scheduler before may yet finish.
absl::Duration GapAfter(int tries) {
  return std::min(kShortestGap * (1 << std::clamp(tries - 1, 0, 10)),
                  kLongestGap);
}

// No machine has such a name.
std::string ListingOf(const Pool& pool) { return pool.name + "/"; }

}  // namespace

void ProviderRunner::Start(Engine& engine, const Store& store,
                           Options options) {
  engine_ = &engine;
  store_ = &store;
  options_ = std::move(options);
  std::thread(&ProviderRunner::Run, this).detach();
}

void ProviderRunner::Wake() {
  const absl::MutexLock lock(mutex_);
  is_woken_ = true;
}

void ProviderRunner::Run() {
  while (true) {
    const absl::Time next = Look();
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&is_woken_), next - SteadyNow());
    is_woken_ = false;
  }
}

absl::Time ProviderRunner::Look() {
  // Before the pools, which then show what every other operation has reported.
  Operations operations;
  {
    const absl::MutexLock lock(mutex_);
    operations = operations_;
  }
  Pools pools;
  const absl::Status read = engine_->Call([&](Cluster& cluster) {
    for (const auto& [name, pool] : cluster.state().pools)
      pools.push_back(std::make_shared<const Pool>(Pool{
          static_cast<const PoolRecord&>(pool), /*slots=*/{}, pool.machines}));
    return absl::OkStatus();
  });
  if (!read.ok()) return SteadyNow() + kShortestGap;
  std::erase_if(tries_, [&](const auto& entry) {
    return std::ranges::none_of(pools, [&](const auto& pool) {
      return entry.first == ListingOf(*pool) ||
             pool->machines.contains(entry.first);
    });
  });
  NoteInherited(pools, operations);
  MarkHasMachines(std::ranges::any_of(
      pools, [](const auto& pool) { return !pool->machines.empty(); }));
  absl::Time next = absl::InfiniteFuture();
  for (const auto& pool : pools) {
    if (!pool->suspended) next = std::min(next, Reconcile(pool, operations));
  }
  return next;
}

void ProviderRunner::MarkHasMachines(bool has_machines) const {
  const Path mark = options_.local_root / kHasMachinesMark;
  if (Exists(mark) == has_machines) return;
  MakeDirectories(options_.local_root).IgnoreError();
  (has_machines ? ReplaceFile(mark, "", Durability::kSurvivesPowerCut)
                : RemoveTree(mark))
      .IgnoreError();
}

void ProviderRunner::NoteInherited(const Pools& pools, Operations& operations) {
  std::set<std::string> ordered;
  for (const auto& pool : pools) {
    for (const auto& [name, machine] : pool->machines) {
      if (machine.phase == PoolMachine::Phase::kOrdered) ordered.insert(name);
    }
  }
  const absl::MutexLock lock(mutex_);
  if (!std::exchange(has_looked_, true))
    operations.inherited = operations_.inherited = ordered;
  std::erase_if(operations_.inherited, [&](const std::string& name) {
    return !ordered.contains(name);
  });
}

absl::Time ProviderRunner::Reconcile(const std::shared_ptr<const Pool>& pool,
                                     const Operations& operations) {
  const absl::Time now = SteadyNow();
  absl::Time next = absl::InfiniteFuture();
  const auto try_again = [&](const std::string& key, absl::Duration gap,
                             absl::AnyInvocable<void()> operation) {
    if (operations.busy.contains(key)) return;
    Tries& tries = tries_[key];
    if (tries.last + gap > now) {
      next = std::min(next, tries.last + gap);
    } else if (Begin(key, std::move(operation))) {
      tries = {tries.count + 1, now};
    }
  };

  const std::string listing = ListingOf(*pool);
  const int listings = tries_[listing].count;
  const bool is_last = pool->removing && pool->machines.empty();
  try_again(listing, is_last ? kShortestGap : GapAfter(listings),
            [this, pool, inherited = operations.inherited] {
              List(*pool, inherited);
            });
  for (const auto& [name, machine] : pool->machines) {
    if (machine.phase == PoolMachine::Phase::kOrdered &&
        !operations.busy.contains(name) && !operations.inherited.contains(name))
      Begin(name, [this, pool, machine] { Create(*pool, machine); });
    if (machine.phase == PoolMachine::Phase::kDeleting)
      try_again(name, GapAfter(tries_[name].count),
                [this, pool, machine] { Delete(*pool, machine); });
  }
  return next;
}

bool ProviderRunner::Begin(const std::string& key,
                           absl::AnyInvocable<void()> operation) {
  const absl::MutexLock lock(mutex_);
  if (operations_.busy.size() >= kMostOperations) return false;
  operations_.busy.insert(key);
  std::thread([this, key, operation = std::move(operation)]() mutable {
    if (store_->CheckLease().ok()) operation();
    const absl::MutexLock ending(mutex_);
    operations_.busy.erase(key);
    is_woken_ = true;
  }).detach();
  return true;
}

void ProviderRunner::List(const Pool& pool,
                          const std::set<std::string>& inherited) {
  const absl::StatusOr<std::set<std::string>> listed = ProviderOf(pool)->List();
  LOG_IF_EVERY_N_SEC(WARNING, !listed.ok(), 600)
      << "The pool " << pool.name
      << " could not list its machines: " << listed.status().message();
  Report([&](Cluster& cluster) {
    for (const auto& [name, machine] : pool.machines) {
      if (listed.ok() && listed->contains(name) && inherited.contains(name))
        cluster.pools().ReportCreation(machine, absl::OkStatus());
    }
    cluster.pools().ReportMachines(pool, listed);
  });
  if (!listed.ok()) return;
  const absl::MutexLock lock(mutex_);
  for (const auto& [name, machine] : pool.machines)
    operations_.inherited.erase(name);
}

void ProviderRunner::Create(const Pool& pool, const PoolMachine& machine) {
  LOG(INFO) << "Starting " << machine.node;
  const absl::StatusOr<JoinConfig> join_config = options_.admit(machine.node);
  absl::Status outcome = join_config.status();
  outcome.Update(store_->CheckLease());
  if (outcome.ok())
    outcome = ProviderOf(pool)->Create(machine.node, *join_config);
  LOG_IF(WARNING, !outcome.ok())
      << machine.node << " was not started: " << outcome.message();
  Report([&](Cluster& cluster) {
    cluster.pools().ReportCreation(machine, outcome);
  });
}

void ProviderRunner::Delete(const Pool& pool, const PoolMachine& machine) {
  LOG(INFO) << "Deleting " << machine.node;
  absl::Status outcome = ProviderOf(pool)->Delete(machine.node);
  if (outcome.ok()) outcome = options_.dismiss(machine.node);
  LOG_IF(WARNING, !outcome.ok())
      << machine.node << " was not deleted: " << outcome.message();
  Report([&](Cluster& cluster) {
    cluster.pools().ReportDeletion(machine, outcome);
  });
}

std::unique_ptr<Provider> ProviderRunner::ProviderOf(const Pool& pool) const {
  const PoolSettings& settings = pool;
  return pool.provider == kLocalProvider
             ? MakeLocalProvider(settings, options_.local_root)
             : MakeCommandProvider(settings, store_->cluster_id());
}

void ProviderRunner::Report(absl::FunctionRef<void(Cluster&)> event) {
  const auto call = [&](Cluster& cluster) {
    event(cluster);
    return absl::OkStatus();
  };
  while (!engine_->Call(call).ok()) absl::SleepFor(kShortestGap);
}

}  // namespace muster::scheduler
