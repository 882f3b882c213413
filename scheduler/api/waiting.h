// Says why a job waits. That changes with every pass, so it is asked of the
// core, and not stored.

#ifndef MUSTER_SCHEDULER_API_WAITING_H_
#define MUSTER_SCHEDULER_API_WAITING_H_

#include <optional>
#include <string>
#include <vector>

#include "muster/v1/job.pb.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {

struct Waiting {
  v1::Reason reason = v1::REASON_UNSPECIFIED;
  std::string summary;
  std::vector<std::string> details;
  std::string remedy;
};

// The job as the core has it, or as it would make it. Unset if it has ended.
std::optional<Job> FindLiveJob(const Cluster& cluster, JobId id);

// The element whose wait stands for that of an array, or null if none waits.
const Job* NextElement(const Cluster& cluster, const Job& array);

// For a job that is QUEUED, right after Cluster::Reconsider.
Waiting WhyWaiting(const Cluster& cluster, const Job& job);

// Adds that, and what else is not stored, to a job as the API has it. Likewise
// right after Cluster::Reconsider.
void AddLiveStatus(const Cluster& cluster, v1::Job& shown);

// Sentences about the nodes and the GPUs that are closed to such a job. Unlike
// WhyWaiting this looks at every node.
std::vector<std::string> DescribeClosures(const Cluster& cluster,
                                          const JobSpec& spec);

// Why the node takes no work; empty if it does.
std::string WhyClosed(const Cluster& cluster, const Node& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_WAITING_H_
