#include "scheduler/replay/history.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {
namespace {

// What waited for something other than room arrives when it really started.
absl::Time ArrivalOf(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  const bool was_kept_back = spec.hold() || !spec.after().empty() ||
                             absl::StrContains(spec.array(), '%');
  return FromMessage(was_kept_back ? job.attempts(0).place_time()
                                   : job.submit_time());
}

RecordedJob RecordOf(const v1::Job& job, std::span<const v1::Queue> queues) {
  const JobSpec spec = JobSpec::Of(job.spec());
  const bool has_queue =
      std::ranges::count(queues, spec.queue, &v1::Queue::name) > 0;
  RecordedJob recorded = {
      .name = absl::StrCat(job.id()),
      .user = job.owner(),
      .submit = ArrivalOf(job) - absl::UnixEpoch(),
      .spec = {.priority = spec.priority,
               .demand = spec.demand,
               .larger = spec.larger,
               .grace = spec.grace,
               .time_limit = spec.time_limit,
               .queue = has_queue ? spec.queue : kDefaultQueue,
               .preemptible = spec.preemptible},
      .usual_gpus = spec.demand.gpus};
  for (const v1::Attempt& attempt : job.attempts()) {
    int gpus = 0;
    for (const v1::Task& task : attempt.tasks()) gpus += task.gpus_size();
    recorded.duration += SpeedOf(recorded, gpus) *
                         std::max(FromMessage(attempt.end_time()) -
                                      FromMessage(attempt.place_time()),
                                  absl::ZeroDuration());
  }
  return recorded;
}

}  // namespace

Workload ReadHistory(std::span<const v1::Node> nodes,
                     std::span<const v1::Queue> queues,
                     std::span<const v1::User> users,
                     std::span<const v1::Job> jobs) {
  Workload workload;
  for (const v1::Node& node : nodes) {
    NodeInfo info = {.name = node.name(),
                     .millicpus = ToThousandths(node.cpus()),
                     .memory_bytes = node.memory_bytes(),
                     .labels = {node.labels().begin(), node.labels().end()}};
    for (const v1::Gpu& gpu : node.gpus()) info.gpus.push_back(FromApi(gpu));
    workload.nodes.push_back(std::move(info));
  }
  for (const v1::Queue& queue : queues)
    workload.queues.push_back(FromApi(queue));
  for (const v1::User& user : users)
    workload.users.push_back({.name = user.name(), .limits = FromApi(user)});
  for (const v1::Job& job : jobs) {
    if (job.has_end_time() && !job.attempts().empty())
      workload.jobs.push_back(RecordOf(job, queues));
  }
  return workload;
}

absl::Status AddNodes(int count, std::string_view like, Workload& workload) {
  std::vector<NodeInfo>& nodes = workload.nodes;
  const auto size = [](const NodeInfo& node) {
    return std::pair(node.gpus.size(), node.millicpus);
  };
  const auto found = like.empty()
                         ? std::ranges::max_element(nodes, {}, size)
                         : std::ranges::find(nodes, like, &NodeInfo::name);
  if (found == nodes.end())
    return absl::NotFoundError(
        absl::StrCat("there is no node '", Printable(like),
                     "' to copy; `muster nodes` lists them"));
  std::vector<NodeInfo> copies(count, *found);
  for (int copy = 0; copy < count; ++copy)
    absl::StrAppend(&copies[copy].name, "+", copy);
  nodes.insert(nodes.end(), copies.begin(), copies.end());
  return absl::OkStatus();
}

}  // namespace muster::scheduler
