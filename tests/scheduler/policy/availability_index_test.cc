#include "scheduler/policy/availability_index.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

class Shortlisting : public Scenario {
 protected:
  int Draw(int choices) { return static_cast<int>(random_() % choices); }

  void ChangeSomething() {
    const std::map<JobId, Running>& running = cluster_->state().running;
    if (running.empty() || Draw(2) == 0) {
      JobSpec spec = Firm(1 + Draw(9));
      spec.time_limit = absl::Hours(100 * Draw(4));
      spec.grace = absl::Seconds(30);
      SubmitSpec(spec);
      return;
    }
    const JobId id =
        std::next(running.begin(), Draw(static_cast<int>(running.size())))
            ->first;
    const int what = Draw(8);
    if (what == 0) Cancel(id);
    if (what == 1) Wait(absl::Minutes(7));
    if (what == 2 || what == 3) Finish(id);
    if (what > 3) LetAllSettle();
  }

  void LetAllSettle() {
    for (const JobId id : Stopping()) Finish(id);
    for (const auto& [id, job] : jobs_) {
      if (job.State() != JobState::kStarting) continue;
      ReportAll(id, Phase::kReady);
      ReportAll(id, Phase::kRunning);
    }
  }

  std::string Book(const Demand& demand, std::span<const Node* const> nodes) {
    const ClusterState& state = cluster_->state();
    const WhatIfState what_if(state);
    const auto end_of = [&](const Portion& portion) {
      return LatestEnd(state, portion);
    };
    const auto booking =
        Timeline(state, what_if, end_of).Earliest(demand, nodes);
    if (!booking) return "never";
    std::string text = absl::FormatDuration(booking->start);
    for (const TaskPlacement& placement : booking->placements)
      absl::StrAppend(&text, " ", placement.node->info.name);
    return text;
  }

  std::mt19937 random_;
};

TEST_F(Shortlisting, AFewNodesGiveTheSameBookingAsAll) {
  for (int node = 0; node < 40; ++node)
    AddNode(absl::StrCat("node-", node), 2 << Draw(3));
  const NodeGroup& group = cluster_->state().AllNodes();
  AvailabilityIndex availability;
  size_t listed = 0;
  size_t open = 0;
  for (int step = 0; step < 800; ++step) {
    ChangeSomething();
    const Demand demand = std::array<Demand, 5>{{{.gpus = 1},
                                                 {.gpus = 4},
                                                 {.gpus = 7, .nodes = 3},
                                                 {.gpus = 20, .ddp = true},
                                                 {.gpus = 9}}}[Draw(5)];
    const char closed = static_cast<char>('0' + Draw(10));
    const auto is_open = [&](const Node& node) {
      return !node.info.name.ends_with(closed);
    };
    std::vector<const Node*> all(group.nodes.begin(), group.nodes.end());
    std::erase_if(all, [&](const Node* node) { return !is_open(*node); });

    const std::vector<const Node*> few =
        availability.Shortlist(cluster_->state(), group, demand, {}, is_open);

    ASSERT_EQ(Book(demand, few), Book(demand, all)) << "at step " << step;
    listed += few.size();
    open += all.size();
  }
  EXPECT_LT(listed, open / 2);
}

}  // namespace
}  // namespace muster::scheduler
