#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "scheduler/core/job.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

// A waiting job's place in line: by priority, then by arrival.
struct Turn {
  auto operator<=>(const Turn& other) const {
    return std::pair(other.priority, job) <=> std::pair(priority, other.job);
  }
  bool operator==(const Turn&) const = default;

  int priority = 0;
  JobId job = {};
};

// The nodes and the jobs that have not ended, indexed so that a scheduling pass
// need not look at all of them. Policies read it; only Cluster changes it.
struct ClusterState {
  std::map<JobId, Job> jobs;
  std::map<std::string, Node, std::less<>> nodes;
  // The jobs that wait for nothing but room. No line is empty.
  std::map<Demand, std::set<Turn>> waiting;
  // The names of the nodes that take work, from the fullest to the emptiest.
  std::set<std::pair<Resources, std::string>> by_free;
  // Nodes that have failed job after job. Others are to be tried first.
  std::set<std::string> suspects;

  // Rises whenever `by_free` changes: until then a refusal stays true.
  uint64_t capacity_version = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_
