#include "scheduler/api/holdings.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/events/event.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {
namespace {

constexpr int kMostNodesAsked = 100;
// Longer than a line of readings.
constexpr int64_t kReadingsTailBytes = 4 * kKiB;

void FillHolding(const Job& job, const TaskAllocation& allocation,
                 v1::Holding& out) {
  out.set_node(allocation.node);
  out.set_job(Number(job.id));
  out.set_job_name(job.spec->message.name());
  out.set_owner(job.owner);
  out.set_queue(job.spec->queue);
  for (const Gpu& gpu : allocation.gpus) out.add_gpus()->set_index(gpu.index);
  out.set_gpu_share(FromThousandths(allocation.gpu_share));
  out.set_cpus(FromThousandths(allocation.millicpus));
}

absl::Status AddLastReadings(const Path& log, v1::Holding& holding) {
  if (holding.gpus().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const LogPiece tail,
      ReadCappedLog(
          log, std::max<int64_t>(0, CappedLogEnd(log) - kReadingsTailBytes),
          kReadingsTailBytes));
  std::map<std::string, double> last;
  for (const std::string_view line : absl::StrSplit(tail.bytes, '\n')) {
    // The first and the last line may be cut, and the job can write here too.
    const Event event = ParseEvent(line).value_or(Event());
    for (const auto& [name, value] : event.metrics) {
      if (value >= 0 && value < 0x1p62) last[name] = value;
    }
  }
  for (v1::Holding::HeldGpu& gpu : *holding.mutable_gpus()) {
    const std::string name = absl::StrCat("gpu", gpu.index());
    if (last.contains(name)) gpu.set_utilization(std::min(last[name], 1.0));
    if (const auto memory = last.find(name + "_memory_bytes");
        memory != last.end())
      gpu.set_memory_bytes(static_cast<int64_t>(memory->second));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListHoldingsResponse> ListHoldings(
    LogStore& logs, Engine& engine, const v1::ListHoldingsRequest& request) {
  if (request.nodes_size() > kMostNodesAsked)
    return absl::InvalidArgumentError(
        absl::StrCat("nodes: name at most ", kMostNodesAsked, " at a time"));
  const std::set<std::string> names(request.nodes().begin(),
                                    request.nodes().end());
  v1::ListHoldingsResponse response;
  std::vector<TaskId> tasks;
  RETURN_IF_ERROR(engine.Call([&](Cluster& cluster) {
    const ClusterState& state = cluster.state();
    for (const std::string& name : names) {
      const auto node = state.nodes.find(name);
      if (node == state.nodes.end()) continue;
      for (const TaskId id : node->second.tasks) {
        const Job& job = state.jobs.at(id.job);
        const Task& task = job.attempts[id.attempt - 1].tasks[id.node_rank];
        if (!task.HoldsResources()) continue;
        FillHolding(job, task.allocation, *response.add_holdings());
        tasks.push_back(id);
      }
    }
    return absl::OkStatus();
  }));
  for (int i = 0; i < response.holdings_size(); ++i)
    RETURN_IF_ERROR(AddLastReadings(logs.UsageLog(tasks[i]),
                                    *response.mutable_holdings(i)));
  return response;
}

}  // namespace muster::scheduler
