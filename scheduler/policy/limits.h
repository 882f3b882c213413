// What queues, users and arrays may hold.

#ifndef MUSTER_SCHEDULER_POLICY_LIMITS_H_
#define MUSTER_SCHEDULER_POLICY_LIMITS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "scheduler/policy/waiting_job.h"
#include "scheduler/policy/what_if_state.h"

namespace muster::scheduler {

// A bound on what the jobs of one account hold together.
struct Limit {
  enum class Kind : uint8_t {
    kArrayJobs,
    kUserJobs,
    kUserGpus,
    kCeiling,
    kFirmShare,  // Jobs that are not preemptible stay within their share's
                 // guarantee.
    kGuarantee,  // A job may pass it, but then it borrows.
  };

  bool CountsJobs() const {
    return kind == Kind::kArrayJobs || kind == Kind::kUserJobs;
  }
  // As against one of its queue's.
  bool IsJobsOwn() const { return CountsJobs() || kind == Kind::kUserGpus; }
  bool IsSameAs(const Limit& other) const {
    return kind == other.kind && account == other.account;
  }
  int64_t Used() const { return Measure(*account); }
  int64_t WillBeUsed(const WhatIfState& what_if) const {
    return Used() + Measure(what_if.ChangeOf(*account));
  }
  int64_t Measure(const Use& use) const;
  // How much of it that holds.
  int64_t HeldBy(const ClusterState& state, const Portion& portion) const;

  Kind kind = Kind::kCeiling;
  const Use* account = nullptr;
  // In jobs, or in thousandths of a GPU.
  int64_t cap = 0;
  int64_t need = 0;
};

using Limits = absl::InlinedVector<Limit, 5>;

// Those that the job must keep, in the order of Kind.
Limits LimitsOn(const ClusterState& state, const WaitingJob& waiting_job);
Limit GuaranteeFor(const ClusterState& state, const WaitingJob& waiting_job);
// Whether the job would not borrow, and so may take GPUs back from those who
// do.
bool IsWithinGuarantee(const ClusterState& state, const WhatIfState& what_if,
                       const WaitingJob& waiting_job);

// Whether it would take GPUs that another share is guaranteed.
bool Borrows(const ClusterState& state, const WhatIfState& what_if,
             const WaitingJob& waiting_job);

// The groups that a job which is not preemptible must stay out of, since the
// queues that are tied to them could not get their guarantees back.
std::vector<const NodeGroup*> GroupsOwedToOthers(const ClusterState& state,
                                                 const WaitingJob& waiting_job);

// The nodes of its queue that take work or that a pool can start, and are in
// none of those.
std::vector<const Node*> NodesOpenTo(const ClusterState& state,
                                     const WaitingJob& waiting_job);
bool IsInAny(const Node& node, std::span<const NodeGroup* const> groups);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_LIMITS_H_
