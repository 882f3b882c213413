#include "scheduler/agents/prefetcher.h"

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "scheduler/agents/tracker.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kPrefetchInterval = absl::Seconds(1);
// A node that connects again changes no row.
constexpr int kLongestPrefetchRest = 10;

using Prefetches = std::map<StreamId, wire::Prefetch>;

Prefetches PlanPrefetches(Engine& engine, Tracker& tracker) {
  Prefetches plan;
  std::set<std::pair<JobId, std::string>> places;
  engine
      .Inspect([&](const Cluster& cluster) {
        for (const auto& [id, node] : cluster.NextInLine()) {
          if (!node->IsOnline()) continue;
          places.emplace(id, node->info.name);
          for (const auto& [digest, bytes] :
               cluster.state().jobs.at(id).spec->demand.inputs) {
            wire::JobFolder& folder = *plan[*node->stream_id].add_folders();
            folder.set_job(Number(id));
            folder.set_digest(digest);
          }
        }
        return absl::OkStatus();
      })
      .IgnoreError();
  tracker.SetNextInLine(std::move(places));
  return plan;
}

}  // namespace

void StartPrefetching(Engine& engine, AgentHub& hub,
                      const std::atomic<int64_t>& revision) {
  std::thread([&] {
    Prefetches told;
    int64_t seen = 0;
    for (int round = 0;; ++round) {
      absl::SleepFor(kPrefetchInterval);
      if (std::exchange(seen, revision) == revision &&
          round % kLongestPrefetchRest != 0)
        continue;
      Prefetches plan = PlanPrefetches(engine, hub.tracker());
      for (const auto& [stream, before] : told) {
        if (!before.folders().empty()) plan.try_emplace(stream);
      }
      for (const auto& [stream, prefetch] : plan) {
        if (prefetch.SerializeAsString() == told[stream].SerializeAsString())
          continue;
        wire::AttachResponse order;
        *order.mutable_prefetch() = prefetch;
        hub.Send(stream, std::move(order));
      }
      told = std::move(plan);
    }
  }).detach();
}

}  // namespace muster::scheduler
