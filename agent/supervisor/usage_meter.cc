#include "agent/supervisor/usage_meter.h"

#include <sys/resource.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/supervisor/process_tree.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

rusage UsageOfReaped() {
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

double CpuSecondsIn(const rusage& usage) {
  return absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                               absl::DurationFromTimeval(usage.ru_stime));
}

}  // namespace

int64_t SumOf(const Path& file, std::initializer_list<std::string_view> keys) {
  const std::string text = ReadFile(file, 64 * kKiB).value_or("");
  int64_t sum = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (int64_t number = 0; words.size() >= 2 &&
                            std::ranges::count(keys, words[0]) > 0 &&
                            absl::SimpleAtoi(words[1], &number))
      sum += number;
  }
  return sum;
}

int64_t UsedBytes(std::span<const pid_t> pids, int64_t enough) {
  const auto total = [&](const char* file,
                         std::initializer_list<std::string_view> keys) {
    int64_t kibibytes = 0;
    for (const pid_t pid : pids)
      kibibytes += SumOf(absl::StrCat("/proc/", pid, "/", file), keys);
    return kibibytes * kKiB;
  };
  // This counts the pages that forked workers share once for each of them.
  const int64_t resident = total("status", {"RssAnon:", "RssShmem:"});
  if (resident <= enough) return resident;
  const int64_t proportional =
      total("smaps_rollup", {"Pss_Anon:", "Pss_Shmem:"});
  return proportional > 0 ? proportional
                          : total("smaps", {"Pss:"});  // Kernels before 5.3.
}

void UsageMeter::Read(const TaskDirectory& directory,
                      std::span<const pid_t> pids,
                      std::span<const RankedProcess> ranks) {
  const Clock::time_point now = Clock::now();
  const double seconds =
      std::chrono::duration<double>(now - last_reading_).count();
  double total = CpuSecondsIn(UsageOfReaped());
  for (const pid_t pid : pids) total += CpuSecondsOf(pid);
  total = std::max(total, cpu_seconds_);
  const int64_t memory_bytes = UsedBytes(pids, INT64_MAX);
  std::map<std::string, double> readings = {
      {"cpus", (total - cpu_seconds_) / seconds},
      {"memory_bytes", memory_bytes}};

  std::map<int, std::vector<pid_t>> by_rank;
  for (const RankedProcess& process : ranks)
    by_rank[process.rank].push_back(process.pid);
  if (by_rank.size() == 1) by_rank.clear();
  for (const auto& [rank, own] : by_rank) {
    double used = 0;
    for (const pid_t pid : own) used += CpuSecondsOf(pid);
    const double before = std::exchange(cpu_seconds_by_rank_[rank], used);
    readings[absl::StrCat("rank", rank, "_cpus")] =
        std::max(0.0, used - before) / seconds;
    readings[absl::StrCat("rank", rank, "_memory_bytes")] =
        static_cast<double>(UsedBytes(own, INT64_MAX));
  }
  directory.RecordUsage(readings);
  cpu_seconds_ = total;
  peak_memory_bytes_ = std::max(peak_memory_bytes_, memory_bytes);
  last_reading_ = now;
  due_ = now + UsageInterval(now - start_);
}

void UsageMeter::AddTotals(Progress& progress) const {
  const rusage reaped = UsageOfReaped();
  progress.cpu_seconds = std::max(cpu_seconds_, CpuSecondsIn(reaped));
  progress.peak_memory_bytes =
      std::max(peak_memory_bytes_, reaped.ru_maxrss * kKiB);
}

}  // namespace muster::agent
