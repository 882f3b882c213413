#include "scheduler/replay/pools.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"

namespace muster::scheduler {

PooledNodes PoolNodes(const Workload& workload) {
  std::set<std::string> keys;
  const auto add_keys = [&](const Labels& labels) {
    for (const auto& [key, value] : labels) keys.insert(key);
  };
  for (const QueueRecord& queue : workload.queues) add_keys(queue.node_labels);
  for (const RecordedJob& job : workload.jobs)
    add_keys(job.spec.demand.node_labels);

  PooledNodes pooled;
  for (size_t place = 0; place < workload.nodes.size(); ++place) {
    const NodeInfo shape = ShapeOf(workload.nodes[place]);
    Labels labels = workload.nodes[place].labels;
    std::erase_if(
        labels, [&](const auto& label) { return !keys.contains(label.first); });
    auto pool =
        std::ranges::find_if(pooled.pools, [&](const PoolRecord& known) {
          return known.seen == shape && known.labels == labels;
        });
    if (pool == pooled.pools.end()) {
      pool = pooled.pools.insert(
          pool, {{.name = absl::StrCat("pool", pooled.pools.size()),
                  .idle = workload.autoscaling->idle,
                  .boot_timeout = absl::InfiniteDuration(),
                  .labels = labels}});
      pool->seen = shape;
    }
    pooled.places[absl::StrCat(pool->name, "-", ++pool->max_nodes)] = place;
  }
  return pooled;
}

}  // namespace muster::scheduler
