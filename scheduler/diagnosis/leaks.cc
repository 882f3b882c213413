#include "scheduler/diagnosis/leaks.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {
namespace {

constexpr int kStretches = 5;
constexpr size_t kLeastReadings = 8;
constexpr double kLeastGrowthBytes = 64 * kMiB;
constexpr double kLeastGrowthShare = 0.1;

struct Leak {
  double rate = 0;
  std::string whose;
};

std::string Describe(const Leak& leak) {
  if (leak.rate == 0) return "";
  return absl::StrCat(
      "The memory ", leak.whose, " grew steadily, by ",
      FormatSize(static_cast<int64_t>(60 * leak.rate)),
      " a minute. Unless it was still loading data, that is a leak, and more "
      "memory only puts the end off. Look for a list or a sum that keeps "
      "tensors from each step, as with `total += loss` in place of "
      "`loss.item()`.");
}

}  // namespace

std::optional<double> SteadyGrowth(const std::vector<MemoryReading>& readings) {
  if (readings.size() < kLeastReadings) return std::nullopt;
  const int64_t span = readings.back().second - readings.front().second + 1;
  if (span < kStretches) return std::nullopt;
  // The least of each stretch, since what a step frees again is no leak.
  std::map<int64_t, MemoryReading> floors;
  for (const MemoryReading& reading : readings) {
    MemoryReading& floor =
        floors
            .try_emplace(
                (reading.second - readings.front().second) * kStretches / span,
                reading)
            .first->second;
    if (reading.bytes < floor.bytes) floor = reading;
  }
  floors.erase(floors.begin());  // The program's start.
  if (floors.size() < 3) return std::nullopt;
  const MemoryReading& first = floors.begin()->second;
  const MemoryReading& last = floors.rbegin()->second;
  const double growth = last.bytes - first.bytes;
  if (growth < std::max(kLeastGrowthBytes, kLeastGrowthShare * first.bytes))
    return std::nullopt;
  for (auto floor = std::next(floors.begin()); floor != floors.end(); ++floor) {
    if (floor->second.bytes - std::prev(floor)->second.bytes < growth / 10)
      return std::nullopt;
  }
  return growth / static_cast<double>(last.second - first.second);
}

absl::StatusOr<Leaks> FindLeaks(const LogStore& logs, JobId job,
                                const Attempt& attempt) {
  Leak of_task;
  Leak of_rank;
  Leak of_gpu;
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    std::map<std::string, std::vector<MemoryReading>> by_owner;
    RETURN_IF_ERROR(ForEachReading(
        logs, {job, attempt.number, rank}, [&](const Points& points) {
          std::string_view owner = points.name;
          if (!absl::ConsumeSuffix(&owner, "memory_bytes"))
            return absl::OkStatus();
          auto& readings = by_owner[std::string(absl::StripSuffix(owner, "_"))];
          for (size_t i = 0; i < points.steps.size(); ++i) {
            // The job can write here too.
            if (points.steps[i] >=
                    (readings.empty() ? 0 : readings.back().second) &&
                points.steps[i] < INT32_MAX && points.values[i] >= 0 &&
                points.values[i] < 0x1p50)
              readings.push_back({points.steps[i], points.values[i]});
          }
          return absl::OkStatus();
        }));
    const std::string on = " on " + attempt.tasks[rank].allocation.node;
    for (const auto& [name, readings] : by_owner) {
      const double rate = SteadyGrowth(readings).value_or(0);
      const auto note = [&](Leak& worst, std::string whose) {
        if (rate > worst.rate) worst = {rate, std::move(whose)};
      };
      if (std::string_view number = name; name.empty()) {
        note(of_task, "that it used" + on);
      } else if (absl::ConsumePrefix(&number, "rank")) {
        note(of_rank, absl::StrCat("of rank ", number));
      } else if (absl::ConsumePrefix(&number, "gpu")) {
        note(of_gpu, absl::StrCat("in use on GPU ", number, on));
      }
    }
  }
  // A rank is named only if most of the growth is its own.
  return Leaks{
      Describe(3 * of_rank.rate > 2 * of_task.rate ? of_rank : of_task),
      Describe(of_gpu)};
}

}  // namespace muster::scheduler
