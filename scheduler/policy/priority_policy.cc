#include "scheduler/policy/priority_policy.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "scheduler/policy/refusal_text.h"

namespace muster::scheduler {

absl::Status PriorityPolicy::Admit(const ClusterState& state,
                                   const Demand& demand) {
  // A cluster without nodes is one whose nodes are yet to come.
  if (state.nodes.empty() || FitsWhenEmpty(state, demand, NodeSet::kKnown))
    return absl::OkStatus();
  return absl::OutOfRangeError(DescribeExcess(state, demand));
}

void PriorityPolicy::Schedule(const ClusterState& state, Start start) {
  blocks_gpu_jobs_ = blocks_all_jobs_ = std::nullopt;
  std::map<Turn, Demand> heads;
  for (const auto& [demand, line] : state.waiting)
    heads.emplace(*line.begin(), demand);

  while (!heads.empty() && !blocks_all_jobs_) {
    const auto [turn, demand] = *heads.begin();
    heads.erase(heads.begin());
    if (BlockerOf(demand)) continue;

    ExpireVerdicts(state);
    if (!verdicts_.contains(demand)) {
      if (std::optional<std::vector<Grant>> grants =
              Place(state, state.jobs.at(turn.job))) {
        start(turn.job, *std::move(grants));
        if (const auto line = state.waiting.find(demand);
            line != state.waiting.end())
          heads.emplace(*line->second.begin(), demand);
        continue;
      }
      verdicts_[demand] = {CountRefusals(state, demand),
                           FitsWhenEmpty(state, demand, NodeSet::kOpen)};
    }
    const Verdict& verdict = verdicts_.at(demand);
    if (!verdict.fits_when_empty) continue;
    if (!blocks_gpu_jobs_) blocks_gpu_jobs_ = turn;
    if (demand.gpus == 0 ||
        verdict.refusal.lack_cpus + verdict.refusal.lack_memory > 0)
      blocks_all_jobs_ = turn;
  }
  // Jobs that started late in the pass outdated the refusals made before them.
  ExpireVerdicts(state);
}

WaitReason PriorityPolicy::Explain(const ClusterState& state,
                                   const Job& job) const {
  const Demand& demand = job.spec->demand;
  const auto recorded = verdicts_.find(demand);
  const Verdict verdict =
      recorded != verdicts_.end()
          ? recorded->second
          : Verdict{CountRefusals(state, demand),
                    FitsWhenEmpty(state, demand, NodeSet::kOpen)};
  const std::string shortage = absl::StrCat(DescribeDemand(demand), ": ",
                                            DescribeRefusal(verdict.refusal));
  if (!verdict.fits_when_empty) {
    const bool nodes_may_come =
        state.nodes.empty() || FitsWhenEmpty(state, demand, NodeSet::kKnown);
    return {
        .kind = WaitReason::Kind::kNoSuitableNodes,
        .summary = "no nodes that take work can give " + shortage,
        .details = {nodes_may_come
                        ? "It starts once enough nodes take work; `muster "
                          "nodes` shows which do."
                        : absl::StrCat("It cannot start on today's nodes: ",
                                       DescribeExcess(state, demand), ".")}};
  }
  const std::optional<Turn> blocker = BlockerOf(demand);
  if (!blocker || *blocker >= Turn{job.spec->priority, job.id}) {
    return {.kind = WaitReason::Kind::kResources,
            .summary = "waiting for " + shortage,
            .details = {"It starts when running jobs have freed enough; "
                        "`muster nodes` shows who holds what."}};
  }
  const auto ahead = state.jobs.find(blocker->job);
  WaitReason reason = {
      .kind = WaitReason::Kind::kItsTurn,
      .summary = absl::StrCat("waiting behind job ", Number(blocker->job))};
  if (ahead != state.jobs.end())
    absl::StrAppend(&reason.summary, ", which needs ",
                    DescribeDemand(ahead->second.spec->demand));
  reason.details = {
      absl::StrCat("It asks for ", DescribeDemand(demand), "."),
      absl::StrCat("Jobs start by priority, then by arrival. One submitted "
                   "with --priority ",
                   int64_t{blocker->priority} + 1, " would go before job ",
                   Number(blocker->job), ".")};
  return reason;
}

void PriorityPolicy::ExpireVerdicts(const ClusterState& state) {
  if (std::exchange(verdicts_version_, state.capacity_version) !=
      state.capacity_version)
    verdicts_.clear();
}

std::optional<Turn> PriorityPolicy::BlockerOf(const Demand& demand) const {
  return demand.gpus > 0 ? blocks_gpu_jobs_ : blocks_all_jobs_;
}

}  // namespace muster::scheduler
