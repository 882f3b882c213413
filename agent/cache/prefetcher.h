#ifndef MUSTER_AGENT_CACHE_PREFETCHER_H_
#define MUSTER_AGENT_CACHE_PREFETCHER_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agent/cache/folder_cache.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Fetches the inputs of the jobs that are next in line, one after another,
// while other jobs still have the GPUs. It must last as long as the process.
class Prefetcher {
 public:
  // `on_cached` hears of each folder that is ready.
  Prefetcher(FolderCache& cache, std::function<void()> on_cached);

  // Replaces what was wanted before.
  void Want(const v1::Prefetch& prefetch);

 private:
  [[noreturn]] void Work();
  absl::Status Fetch(const v1::JobFolder& folder);
  bool IsWanted(const std::string& digest);

  FolderCache& cache_;
  const std::function<void()> on_cached_;
  absl::Mutex mutex_;
  v1::Prefetch wanted_ ABSL_GUARDED_BY(mutex_);
  bool has_news_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_PREFETCHER_H_
