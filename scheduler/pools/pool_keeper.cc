#include "scheduler/pools/pool_keeper.h"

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

constexpr size_t kMostErrands = 128;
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

void PoolKeeper::Start(Engine& engine, const Store& store, Options options) {
  engine_ = &engine;
  store_ = &store;
  options_ = std::move(options);
  std::thread(&PoolKeeper::Run, this).detach();
}

void PoolKeeper::Wake() {
  const absl::MutexLock lock(mutex_);
  is_woken_ = true;
}

void PoolKeeper::Run() {
  while (true) {
    const absl::Time next = Look();
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&is_woken_), next - SteadyNow());
    is_woken_ = false;
  }
}

absl::Time PoolKeeper::Look() {
  // Before the pools, which then show what every other errand has reported.
  Errands errands;
  {
    const absl::MutexLock lock(mutex_);
    errands = errands_;
  }
  Pools pools;
  const absl::Status read = engine_->Call([&](Cluster& cluster) {
    for (const auto& [name, pool] : cluster.state().pools)
      pools.push_back(std::make_shared<const Pool>(Pool{
          static_cast<const PoolRecord&>(pool), /*slots=*/{}, pool.rentals}));
    return absl::OkStatus();
  });
  if (!read.ok()) return SteadyNow() + kShortestGap;
  std::erase_if(tries_, [&](const auto& entry) {
    return std::ranges::none_of(pools, [&](const auto& pool) {
      return entry.first == ListingOf(*pool) ||
             pool->rentals.contains(entry.first);
    });
  });
  NoteInherited(pools, errands);
  MarkRented(std::ranges::any_of(
      pools, [](const auto& pool) { return !pool->rentals.empty(); }));
  absl::Time next = absl::InfiniteFuture();
  for (const auto& pool : pools) {
    if (!pool->suspended) next = std::min(next, Tend(pool, errands));
  }
  return next;
}

void PoolKeeper::MarkRented(bool has_rentals) const {
  const Path mark = options_.local_root / kRentedMark;
  if (Exists(mark) == has_rentals) return;
  MakeDirectories(options_.local_root).IgnoreError();
  (has_rentals ? ReplaceFile(mark, "", Durability::kSurvivesPowerCut)
               : RemoveTree(mark))
      .IgnoreError();
}

void PoolKeeper::NoteInherited(const Pools& pools, Errands& errands) {
  std::set<std::string> ordered;
  for (const auto& pool : pools) {
    for (const auto& [name, rental] : pool->rentals) {
      if (rental.phase == Rental::Phase::kOrdered) ordered.insert(name);
    }
  }
  const absl::MutexLock lock(mutex_);
  if (!std::exchange(has_looked_, true))
    errands.inherited = errands_.inherited = ordered;
  std::erase_if(errands_.inherited, [&](const std::string& name) {
    return !ordered.contains(name);
  });
}

absl::Time PoolKeeper::Tend(const std::shared_ptr<const Pool>& pool,
                            const Errands& errands) {
  const absl::Time now = SteadyNow();
  absl::Time next = absl::InfiniteFuture();
  const auto try_again = [&](const std::string& key, absl::Duration gap,
                             absl::AnyInvocable<void()> errand) {
    if (errands.busy.contains(key)) return;
    Tries& tries = tries_[key];
    if (tries.last + gap > now) {
      next = std::min(next, tries.last + gap);
    } else if (Begin(key, std::move(errand))) {
      tries = {tries.count + 1, now};
    }
  };

  const std::string listing = ListingOf(*pool);
  const int listings = tries_[listing].count;
  const bool is_last = pool->removing && pool->rentals.empty();
  try_again(
      listing, is_last ? kShortestGap : GapAfter(listings),
      [this, pool, inherited = errands.inherited] { List(*pool, inherited); });
  for (const auto& [name, rental] : pool->rentals) {
    if (rental.phase == Rental::Phase::kOrdered &&
        !errands.busy.contains(name) && !errands.inherited.contains(name))
      Begin(name, [this, pool, rental] { Create(*pool, rental); });
    if (rental.phase == Rental::Phase::kDeleting)
      try_again(name, GapAfter(tries_[name].count),
                [this, pool, rental] { Delete(*pool, rental); });
  }
  return next;
}

bool PoolKeeper::Begin(const std::string& key,
                       absl::AnyInvocable<void()> errand) {
  const absl::MutexLock lock(mutex_);
  if (errands_.busy.size() >= kMostErrands) return false;
  errands_.busy.insert(key);
  std::thread([this, key, errand = std::move(errand)]() mutable {
    if (store_->CheckLease().ok()) errand();
    const absl::MutexLock ending(mutex_);
    errands_.busy.erase(key);
    is_woken_ = true;
  }).detach();
  return true;
}

void PoolKeeper::List(const Pool& pool,
                      const std::set<std::string>& inherited) {
  const absl::StatusOr<std::set<std::string>> listed = ProviderOf(pool)->List();
  LOG_IF_EVERY_N_SEC(WARNING, !listed.ok(), 600)
      << "The pool " << pool.name
      << " could not list its machines: " << listed.status().message();
  Report([&](Cluster& cluster) {
    for (const auto& [name, rental] : pool.rentals) {
      if (listed.ok() && listed->contains(name) && inherited.contains(name))
        cluster.pools().ReportCreation(rental, absl::OkStatus());
    }
    cluster.pools().ReportMachines(pool, listed);
  });
  if (!listed.ok()) return;
  const absl::MutexLock lock(mutex_);
  for (const auto& [name, rental] : pool.rentals)
    errands_.inherited.erase(name);
}

void PoolKeeper::Create(const Pool& pool, const Rental& rental) {
  LOG(INFO) << "Starting " << rental.node;
  const absl::StatusOr<Admission> admission = options_.admit(rental.node);
  absl::Status outcome = admission.status();
  outcome.Update(store_->CheckLease());
  if (outcome.ok()) outcome = ProviderOf(pool)->Create(rental.node, *admission);
  LOG_IF(WARNING, !outcome.ok())
      << rental.node << " was not started: " << outcome.message();
  Report([&](Cluster& cluster) {
    cluster.pools().ReportCreation(rental, outcome);
  });
}

void PoolKeeper::Delete(const Pool& pool, const Rental& rental) {
  LOG(INFO) << "Deleting " << rental.node;
  absl::Status outcome = ProviderOf(pool)->Delete(rental.node);
  if (outcome.ok()) outcome = options_.dismiss(rental.node);
  LOG_IF(WARNING, !outcome.ok())
      << rental.node << " was not deleted: " << outcome.message();
  Report([&](Cluster& cluster) {
    cluster.pools().ReportDeletion(rental, outcome);
  });
}

std::unique_ptr<Provider> PoolKeeper::ProviderOf(const Pool& pool) const {
  const PoolSettings& settings = pool;
  return pool.provider == kLocalProvider
             ? MakeLocalProvider(settings, options_.local_root)
             : MakeCommandProvider(settings, store_->cluster_id());
}

void PoolKeeper::Report(absl::FunctionRef<void(Cluster&)> event) {
  const auto call = [&](Cluster& cluster) {
    event(cluster);
    return absl::OkStatus();
  };
  while (!engine_->Call(call).ok()) absl::SleepFor(kShortestGap);
}

}  // namespace muster::scheduler
