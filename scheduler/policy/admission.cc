#include "scheduler/policy/admission.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/policy/placement.h"
#include "scheduler/policy/pool_text.h"
#include "scheduler/policy/refusal_text.h"

namespace muster::scheduler {

absl::Status CheckCouldRun(const ClusterState& state, const JobSpec& spec,
                           const User& owner) {
  const Queue& queue = state.queues.at(spec.queue);
  // A queue without nodes is one whose nodes are yet to come.
  // So it is with an account, which nodes report only after a moment.
  Demand demand = spec.demand;
  demand.account.clear();
  const NodeGroup& group = *queue.group;
  if ((!group.nodes.empty() || !group.slots.empty()) &&
      !FitsWhenEmpty(group, demand, NodeSet::kKnown))
    return WithDetail(
        absl::OutOfRangeError(group.slots.empty()
                                  ? DescribeExcess(queue, demand)
                                  : DescribeExcessOverPools(group, demand)),
        kNoSuitableNodes);
  const auto exceeds = [&](std::optional<int> gpus) {
    return gpus && spec.demand.Milligpus() > int64_t{*gpus} * kWholeGpu;
  };
  if (exceeds(queue.max_gpus))
    return WithDetail(
        absl::OutOfRangeError(absl::StrCat(
            "the job asks for ", FormatGpus(spec.demand.Milligpus()),
            ", but the queue ", queue.name, " has a ceiling of ",
            *queue.max_gpus, "; ask for fewer, or choose another queue")),
        kQueueLimit, "gpus");
  if (exceeds(owner.limits.max_gpus))
    return WithDetail(
        absl::OutOfRangeError(absl::StrCat(
            "the job asks for ", FormatGpus(spec.demand.Milligpus()), ", but ",
            owner.name, " may hold ", *owner.limits.max_gpus,
            " at a time; ask for fewer, or ask an admin to raise that "
            "with `muster users set`")),
        kUserLimit, "gpus");
  return absl::OkStatus();
}

}  // namespace muster::scheduler
