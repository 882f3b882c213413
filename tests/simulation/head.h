#ifndef MUSTER_TESTS_SIMULATION_HEAD_H_
#define MUSTER_TESTS_SIMULATION_HEAD_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/core/cluster.h"
#include "tests/simulation/auditor.h"
#include "tests/simulation/common.h"
#include "tests/simulation/memory_store.h"

namespace muster::simulation {

// The scheduler's process: the real core, policy and stored records. It does
// what Engine does, without threads, so that a crash can fall between any two
// of its steps.
class Head {
 public:
  using Send = std::function<void(core::StreamId, wire::AttachResponse)>;

  Head(Auditor& auditor, Send send)
      : auditor_(auditor), send_(std::move(send)) {}

  bool IsUp() const { return cluster_.has_value(); }
  // These two are for a head that is up.
  core::Cluster& cluster() { return *cluster_; }
  void Submit(const core::Submission& submission);

  void Start(core::Instant now);
  // Loses all that was not flushed.
  void Crash();

  // The core thread ends a batch of events.
  void Settle();
  // The commit thread flushes the batches that were settled,
  void Flush();
  // and then lets their orders and replies go.
  void Announce();

  core::Store& store() { return store_; }

 private:
  struct Batch {
    core::Changes changes;
    std::map<std::string, core::JobId> replies;  // By request id.
  };

  Auditor& auditor_;
  const Send send_;
  MemoryStore store_;
  std::optional<core::Cluster> cluster_;
  std::map<std::string, core::JobId> requests_since_start_;
  Batch open_;
  std::vector<Batch> settled_;
  std::vector<Batch> flushed_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_HEAD_H_
