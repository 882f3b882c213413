#include "agent/cache/prefetcher.h"

#include <algorithm>
#include <functional>
#include <list>
#include <string>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/cache/folder_cache.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kPrefetchRetry = absl::Seconds(10);

}  // namespace

Prefetcher::Prefetcher(FolderCache& cache, std::function<void()> on_cached)
    : cache_(cache), on_cached_(std::move(on_cached)) {
  std::thread(&Prefetcher::Work, this).detach();
}

void Prefetcher::Want(const v1::Prefetch& prefetch) {
  const absl::MutexLock lock(mutex_);
  wanted_ = prefetch;
  has_news_ = true;
}

void Prefetcher::Work() {
  absl::Duration rest = absl::InfiniteDuration();
  while (true) {
    mutex_.LockWhenWithTimeout(absl::Condition(&has_news_), rest);
    has_news_ = false;
    const v1::Prefetch wanted = wanted_;
    mutex_.unlock();
    rest = absl::InfiniteDuration();
    // So that no input pushes out one that is needed sooner.
    std::list<FolderCache::Lease> leases;
    for (const v1::JobFolder& folder : wanted.folders()) {
      leases.emplace_back(cache_, folder.digest());
      const absl::Status fetched = Fetch(folder);
      if (fetched.ok()) continue;
      leases.pop_back();
      // Any other failure is the job's to meet, and to report.
      if (absl::IsUnavailable(fetched)) rest = kPrefetchRetry;
    }
  }
}

absl::Status Prefetcher::Fetch(const v1::JobFolder& folder) {
  const std::string& digest = folder.digest();
  if (std::ranges::binary_search(cache_.SharedFolders(), digest))
    return absl::OkStatus();
  // A job that has started meanwhile waits for this very fetch.
  const auto is_needless = [&] {
    return !IsWanted(digest) && cache_.CountLeases(digest) == 1;
  };
  RETURN_IF_ERROR(cache_.ShareIfRoom(digest, {folder.job(), is_needless}));
  LOG(INFO) << "Fetched an input of job " << folder.job() << " ahead";
  on_cached_();
  return absl::OkStatus();
}

bool Prefetcher::IsWanted(const std::string& digest) {
  const absl::MutexLock lock(mutex_);
  return std::ranges::count(wanted_.folders(), digest, &v1::JobFolder::digest) >
         0;
}

}  // namespace muster::agent
