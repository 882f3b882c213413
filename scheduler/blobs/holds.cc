#include "scheduler/blobs/holds.h"

#include <cstddef>

#include "common/base/clock.h"

namespace muster::scheduler {

void Holds::Add(const std::string& holder,
                std::span<const std::string> digests) {
  if (digests.empty()) return;
  const absl::MutexLock lock(mutex_);
  Hold& hold = holds_[holder];
  hold.last_use = SteadyNow();
  for (const std::string& digest : digests) hold.blobs.Add(digest);
}

void Holds::AddFolder(const std::string& holder, const std::string& digest) {
  const absl::MutexLock lock(mutex_);
  Hold& hold = holds_[holder];
  hold.last_use = SteadyNow();
  hold.folders.insert(digest);
}

void Holds::Release(const std::string& holder,
                    std::span<const std::string> digests) {
  const absl::MutexLock lock(mutex_);
  const auto found = holds_.find(holder);
  if (found == holds_.end()) return;
  Hold& hold = found->second;
  for (const std::string& digest : digests) {
    hold.blobs.Remove(digest);
    hold.folders.erase(digest);
  }
  if (hold.blobs.size() == 0 && hold.folders.empty()) holds_.erase(found);
}

void Holds::ReleaseAll(const std::string& holder) {
  const absl::MutexLock lock(mutex_);
  holds_.erase(holder);
}

size_t Holds::Count(const std::string& holder) const {
  const absl::MutexLock lock(mutex_);
  const auto found = holds_.find(holder);
  return found == holds_.end() ? 0 : found->second.blobs.size();
}

DigestSet Holds::BlobsOf(const std::string& holder) const {
  const absl::MutexLock lock(mutex_);
  const auto found = holds_.find(holder);
  return found == holds_.end() ? DigestSet() : found->second.blobs;
}

Holds::Held Holds::All(absl::Duration idle_limit) const {
  Held all;
  const absl::MutexLock lock(mutex_);
  for (const auto& [holder, hold] : holds_) {
    if (SteadyNow() - hold.last_use > idle_limit) continue;
    all.blobs.Add(hold.blobs);
    all.folders.insert(hold.folders.begin(), hold.folders.end());
  }
  return all;
}

void Holds::ReleaseIdle(absl::Duration idle_limit) {
  const absl::MutexLock lock(mutex_);
  absl::erase_if(holds_, [&](const auto& hold) {
    return SteadyNow() - hold.second.last_use > idle_limit;
  });
}

}  // namespace muster::scheduler
