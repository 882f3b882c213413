#ifndef MUSTER_SCHEDULER_POOLS_PROVIDER_RUNNER_H_
#define MUSTER_SCHEDULER_POOLS_PROVIDER_RUNNER_H_

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/engine/engine.h"
#include "scheduler/pools/provider.h"

namespace muster::scheduler {

// Has the providers do what the machines' committed records call for, and tells
// the core what they answer. It decides nothing and stores nothing, so a new
// one carries on where a killed one left off. It must last as long as the
// process.
class ProviderRunner {
 public:
  struct Options {
    Path local_root;
    std::function<absl::StatusOr<JoinConfig>(const std::string& node)> admit;
    // Ends what `admit` gave.
    std::function<absl::Status(const std::string& node)> dismiss;
  };

  void Start(Engine& engine, const Store& store, Options options);
  // For each commit that concerns pools. It does not block.
  void Wake();

 private:
  // Of a listing or a deletion.
  struct Tries {
    int count = 0;
    absl::Time last = absl::InfinitePast();
  };

  struct Operations {
    // The machines, and the pools' listings, that one is under way for.
    std::set<std::string> busy;
    // The machines that the scheduler before may have created. Only a listing
    // can tell.
    std::set<std::string> inherited;
  };
  using Pools = std::vector<std::shared_ptr<const Pool>>;

  [[noreturn]] void Run();
  void NoteInherited(const Pools& pools, Operations& operations);
  void MarkHasMachines(bool has_machines) const;
  // Return when time alone calls for another look.
  absl::Time Look();
  absl::Time Reconcile(const std::shared_ptr<const Pool>& pool,
                       const Operations& operations);
  // Runs `operation` on a thread of its own, unless there are too many.
  bool Begin(const std::string& key, absl::AnyInvocable<void()> operation);
  void List(const Pool& pool, const std::set<std::string>& inherited);
  void Create(const Pool& pool, const PoolMachine& machine);
  void Delete(const Pool& pool, const PoolMachine& machine);
  std::unique_ptr<Provider> ProviderOf(const Pool& pool) const;
  // Until it is committed.
  void Report(absl::FunctionRef<void(Cluster&)> event);

  Engine* engine_ = nullptr;
  const Store* store_ = nullptr;
  Options options_;
  // The controller's thread's own.
  std::map<std::string, Tries> tries_;
  bool has_looked_ = false;

  absl::Mutex mutex_;
  bool is_woken_ ABSL_GUARDED_BY(mutex_) = false;
  Operations operations_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POOLS_PROVIDER_RUNNER_H_
