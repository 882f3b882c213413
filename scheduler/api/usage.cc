#include "scheduler/api/usage.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {
namespace {

constexpr double kIdleBelow = 0.05;
constexpr int64_t kReadingsToJudge = 5;

// Readings come at uneven times, and each stands for the time since the last.
struct Gauge {
  void Add(const Points& more) {
    for (size_t i = 0; i < more.steps.size(); ++i) {
      if (!(more.values[i] >= 0 && more.values[i] < 0x1p62) ||
          more.steps[i] < seconds)
        continue;  // The job can write here too.
      integral += more.values[i] * static_cast<double>(more.steps[i] - seconds);
      seconds = more.steps[i];
      peak = std::max(peak, more.values[i]);
      ++readings;
    }
  }

  double Mean() const {
    return seconds > 0 ? integral / static_cast<double>(seconds) : peak;
  }

  double integral = 0;
  double peak = 0;
  int64_t seconds = 0;
  int64_t readings = 0;
};

void AddRanks(const std::map<std::string, Gauge>& gauges, v1::Usage& usage) {
  std::map<int, v1::Usage::RankUsage> ranks;
  for (const auto& [name, gauge] : gauges) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(
        absl::StripPrefix(name, "rank"), absl::MaxSplits('_', 1));
    int rank = 0;
    if (!absl::SimpleAtoi(parts.first, &rank)) continue;
    v1::Usage::RankUsage& shown = ranks[rank];
    shown.set_rank(rank);
    if (parts.second == "cpus") shown.set_cpu_seconds(gauge.integral);
    if (parts.second == "memory_bytes")
      shown.set_peak_memory_bytes(static_cast<int64_t>(gauge.peak));
  }
  for (auto& [rank, shown] : ranks) *usage.add_ranks() = std::move(shown);
}

}  // namespace

absl::Status AddReadings(const LogStore& logs, v1::Job& job) {
  if (job.attempts().empty()) return absl::OkStatus();
  v1::Attempt& attempt = *job.mutable_attempts()->rbegin();
  for (int rank = 0; rank < attempt.tasks_size(); ++rank) {
    std::map<std::string, Gauge> gauges;
    RETURN_IF_ERROR(
        ForEachReading(logs, {JobId{job.id()}, attempt.number(), rank},
                       [&](const Points& points) {
                         gauges[std::string(points.name)].Add(points);
                         return absl::OkStatus();
                       }));
    if (gauges.empty()) continue;
    v1::Usage& usage = *attempt.mutable_tasks(rank)->mutable_usage();
    if (usage.cpu_seconds() == 0)
      usage.set_cpu_seconds(gauges["cpus"].integral);
    usage.set_peak_memory_bytes(
        std::max(usage.peak_memory_bytes(),
                 static_cast<int64_t>(gauges["memory_bytes"].peak)));
    AddRanks(gauges, usage);
    for (const v1::Gpu& gpu : attempt.tasks(rank).gpus()) {
      const Gauge& busy = gauges[absl::StrCat("gpu", gpu.index())];
      if (busy.readings == 0) continue;
      v1::Usage::GpuUsage& shown = *usage.add_gpus();
      shown.set_index(gpu.index());
      shown.set_utilization(busy.Mean());
      shown.set_peak_memory_bytes(static_cast<int64_t>(
          gauges[absl::StrCat("gpu", gpu.index(), "_memory_bytes")].peak));
      shown.set_idle(busy.readings >= kReadingsToJudge &&
                     busy.Mean() < kIdleBelow);
    }
  }
  return absl::OkStatus();
}

}  // namespace muster::scheduler
