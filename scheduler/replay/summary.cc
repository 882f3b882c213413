#include "scheduler/replay/summary.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace muster::scheduler {
namespace {

Spread SpreadOf(std::vector<double> values) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto per_mille = [&](size_t rank) {
    return values[((values.size() * rank) - 1) / 1000];
  };
  return {std::reduce(values.begin(), values.end()) /
              static_cast<double>(values.size()),
          per_mille(500), per_mille(990), per_mille(999), values.back()};
}

Figures FiguresOf(const Workload& workload, const Replay& replay,
                  const std::vector<size_t>& places) {
  Figures figures = {.jobs = std::ssize(places)};
  std::vector<double> completions;
  std::vector<double> waits;
  for (const size_t place : places) {
    const absl::Duration completion =
        replay.replayed_jobs[place].end - workload.jobs[place].submit;
    completions.push_back(absl::ToDoubleSeconds(completion));
    waits.push_back(
        absl::ToDoubleSeconds(completion - workload.jobs[place].duration));
    figures.preemptions += replay.replayed_jobs[place].preemptions;
    figures.resizes += replay.replayed_jobs[place].resizes;
  }
  figures.completion = SpreadOf(std::move(completions));
  figures.wait = SpreadOf(std::move(waits));
  return figures;
}

}  // namespace

Summary Summarise(const Workload& workload, const Replay& replay) {
  std::vector<size_t> ended;
  std::map<std::string, std::vector<size_t>> by_queue;
  absl::Duration first = absl::InfiniteDuration();
  for (size_t place = 0; place < workload.jobs.size(); ++place) {
    if (!replay.replayed_jobs[place].obstacle.empty()) continue;
    ended.push_back(place);
    by_queue[workload.jobs[place].spec.queue].push_back(place);
    first = std::min(first, workload.jobs[place].submit);
  }
  Summary summary = {.all = FiguresOf(workload, replay, ended),
                     .left_out = std::ssize(workload.jobs) - std::ssize(ended),
                     .nodes = std::ssize(workload.nodes)};
  for (const auto& [queue, places] : by_queue)
    summary.queues[queue] = FiguresOf(workload, replay, places);
  for (const NodeInfo& node : workload.nodes)
    summary.gpus += std::ssize(node.gpus);
  if (ended.empty()) return summary;
  summary.span_seconds =
      absl::ToDoubleSeconds(replay.intervals.back().end - first);
  double held = 0;
  for (const RunInterval& interval : replay.intervals)
    held += absl::ToDoubleSeconds(interval.end - interval.start) *
            static_cast<double>(interval.milligpus) / kWholeGpu;
  if (held > 0)
    summary.utilisation =
        held / (summary.span_seconds * static_cast<double>(summary.gpus));
  summary.gpu_hours_held = held / 3600;
  const auto pay = [&](double hours, int64_t nodes, int64_t gpus) {
    summary.node_hours_paid += hours * static_cast<double>(nodes);
    summary.gpu_hours_paid += hours * static_cast<double>(gpus);
  };
  if (!workload.autoscaling)
    pay(summary.span_seconds / 3600, summary.nodes, summary.gpus);
  for (const PoolMachine& machine : replay.machines)
    pay(absl::ToDoubleHours(*machine.end_time - machine.start_time), 1,
        machine.gpus);
  return summary;
}

}  // namespace muster::scheduler
