#include "cli/slurm/binding.h"

#include <algorithm>
#include <string>

#include "absl/strings/strip.h"
#include "cli/slurm/shape.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {

absl::StatusOr<bool> IsCyclic(const Flags& flags) {
  const std::string given = flags.Get("distribution");
  // The rest is about sockets and cores.
  const std::string over_nodes = given.substr(0, given.find_first_of(":,"));
  if (over_nodes == "cyclic") return true;
  if (over_nodes.empty() || over_nodes == "block" || over_nodes == "*" ||
      over_nodes == "pack" || over_nodes == "nopack")
    return false;
  return Refusal("--distribution=", Printable(given),
                 " is not supported; use block or cyclic");
}

std::vector<std::vector<int>> RanksByNode(const std::vector<int>& counts,
                                          bool cyclic) {
  std::vector<std::vector<int>> ranks(counts.size());
  int next = 0;
  for (int before = -1; before < next;) {
    before = next;
    for (size_t node = 0; node < counts.size(); ++node) {
      const int left = counts[node] - static_cast<int>(ranks[node].size());
      for (int i = cyclic ? std::min(left, 1) : left; i > 0; --i)
        ranks[node].push_back(next++);
    }
  }
  return ranks;
}

bool GpuBinding::Shows(int gpu, int gpus, int task) const {
  if (tasks_per_gpu > 0) return gpu == task / tasks_per_gpu % gpus;
  return gpus_per_task == 0 ||
         gpu / gpus_per_task == task % std::max(1, gpus / gpus_per_task);
}

absl::StatusOr<GpuBinding> GpuBindingOf(const Flags& flags) {
  const std::string given = flags.Get("gpu-bind");
  std::string_view kind =
      absl::StripPrefix(absl::StripPrefix(given, "verbose"), ",");
  // No GPU is closer than another to CPUs that are not pinned.
  if (kind == "none" || kind == "closest") return GpuBinding();
  GpuBinding binding;
  if (kind.empty()) {
    ASSIGN_OR_RETURN(const GpuRequest per_task, GpusOf(flags, "gpus-per-task"));
    binding.gpus_per_task = per_task.count;
    ASSIGN_OR_RETURN(binding.tasks_per_gpu, flags.Count("ntasks-per-gpu"));
    return binding;
  }
  const bool single = absl::ConsumePrefix(&kind, "single:");
  const absl::StatusOr<int64_t> count = ParseInteger(
      single ? kind : absl::StripPrefix(kind, "per_task:"), 1, 1024);
  if (!count.ok())
    return Refusal(
        "--gpu-bind=", Printable(given),
        " is not supported; use none, closest, single:N or per_task:N");
  (single ? binding.tasks_per_gpu : binding.gpus_per_task) =
      static_cast<int>(*count);
  return binding;
}

}  // namespace muster::slurm
