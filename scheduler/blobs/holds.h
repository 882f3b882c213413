#ifndef MUSTER_SCHEDULER_BLOBS_HOLDS_H_
#define MUSTER_SCHEDULER_BLOBS_HOLDS_H_

#include <cstddef>
#include <set>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// What is on its way into a job, a save or a data set, and so must outlast any
// collection although no row names it yet. A holder is a client's connection,
// or a job. Safe for any number of threads.
class Holds {
 public:
  struct Held {
    DigestSet blobs;
    std::set<std::string> folders;  // Manifests, with all that they name.
  };

  static std::string OfJob(JobId job) {
    return absl::StrCat("job ", Number(job));
  }

  // Call it before asking whether they are stored.
  void Add(const std::string& holder, std::span<const std::string> digests);
  void AddFolder(const std::string& holder, const std::string& digest);
  // Once a row names them.
  void Release(const std::string& holder, std::span<const std::string> digests);
  void ReleaseAll(const std::string& holder);

  // How many blobs it has.
  size_t Count(const std::string& holder) const;
  DigestSet BlobsOf(const std::string& holder) const;
  // Of the holders that have added something within this time.
  Held All(absl::Duration idle_limit) const;
  void ReleaseIdle(absl::Duration idle_limit);

 private:
  struct Hold : Held {
    absl::Time last_use;  // By the steady clock.
  };

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Hold> holds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_HOLDS_H_
