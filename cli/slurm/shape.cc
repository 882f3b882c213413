#include "cli/slurm/shape.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/slurm/binding.h"
#include "cli/slurm/values.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

int DivideUp(int64_t count, int parts) {
  return static_cast<int>(
      std::min<int64_t>((count + parts - 1) / parts, INT32_MAX));
}

struct Wishes {
  int nodes = 0;
  int tasks = 0;
  int tasks_per_node = 0;
  int tasks_per_gpu = 0;
  bool cyclic = false;
  int cpus_per_task = 0;
  int cpus_per_gpu = 0;
  GpuWish gpus;
  GpuWish gpus_per_node;
  GpuWish gpus_per_task;
  int64_t memory = 0;
  int64_t memory_per_cpu = 0;
  int64_t memory_per_gpu = 0;
};

absl::StatusOr<Wishes> WishesOf(const Flags& flags) {
  Wishes wishes;
  ASSIGN_OR_RETURN(wishes.nodes, NodesOf(flags));
  ASSIGN_OR_RETURN(wishes.cyclic, IsCyclic(flags));
  for (const auto& [name, count] : {std::pair("ntasks", &wishes.tasks),
                                    {"ntasks-per-node", &wishes.tasks_per_node},
                                    {"ntasks-per-gpu", &wishes.tasks_per_gpu},
                                    {"cpus-per-task", &wishes.cpus_per_task},
                                    {"cpus-per-gpu", &wishes.cpus_per_gpu}}) {
    ASSIGN_OR_RETURN(*count, flags.Count(name));
  }
  ASSIGN_OR_RETURN(wishes.gpus, GpusOf(flags, "gpus"));
  ASSIGN_OR_RETURN(
      wishes.gpus_per_node,
      GpusOf(flags, flags.Has("gpus-per-node") ? "gpus-per-node" : "gres"));
  ASSIGN_OR_RETURN(wishes.gpus_per_task, GpusOf(flags, "gpus-per-task"));
  for (const auto& [name, bytes] : {std::pair("mem", &wishes.memory),
                                    {"mem-per-cpu", &wishes.memory_per_cpu},
                                    {"mem-per-gpu", &wishes.memory_per_gpu}}) {
    const absl::StatusOr<int64_t> parsed = ParseMemory(flags.Get(name, "0"));
    RETURN_IF_ERROR(At(absl::StrCat("--", name), parsed.status()));
    *bytes = *parsed;
  }
  if (wishes.nodes == 0 && flags.Has("nodelist")) {
    ASSIGN_OR_RETURN(const std::vector<std::string> named,
                     ExpandHosts(flags.Get("nodelist")));
    wishes.nodes = static_cast<int>(named.size());
  }
  if (wishes.nodes == 0 && wishes.tasks > 0 && wishes.tasks_per_node > 0)
    wishes.nodes = DivideUp(wishes.tasks, wishes.tasks_per_node);
  if (wishes.nodes == 0 && wishes.gpus.count > 0 &&
      wishes.gpus_per_node.count > 0)
    wishes.nodes = DivideUp(wishes.gpus.count, wishes.gpus_per_node.count);
  if (wishes.tasks > 0) wishes.nodes = std::min(wishes.nodes, wishes.tasks);
  if (wishes.tasks_per_node > 0 && wishes.nodes > 0 &&
      wishes.tasks > int64_t{wishes.tasks_per_node} * wishes.nodes)
    return Refusal("--ntasks=", wishes.tasks, " is more than ", wishes.nodes,
                   " nodes of --ntasks-per-node=", wishes.tasks_per_node,
                   " hold; change one of them");
  return wishes;
}

// As Slurm lays them out: it fills each node in turn, and leaves one for the
// rest.
std::vector<int> Pack(int tasks, int nodes, int most) {
  std::vector<int> counts(nodes);
  for (int& count : counts) {
    --nodes;
    count = std::min(most, tasks - nodes);
    tasks -= count;
  }
  return counts;
}

Shape ShapeOn(int nodes, const Wishes& wishes,
              std::span<const v1::Node> cluster) {
  const auto times = [](int64_t a, int64_t b) { return DivideUp(a * b, 1); };
  Shape shape = {.gpus = std::max(wishes.gpus.count,
                                  times(wishes.gpus_per_node.count, nodes))};
  int tasks =
      wishes.tasks > 0 ? wishes.tasks : times(wishes.tasks_per_node, nodes);
  if (tasks == 0) tasks = times(wishes.tasks_per_gpu, shape.gpus);
  if (tasks == 0 && wishes.gpus_per_task.count > 0)
    tasks = shape.gpus / wishes.gpus_per_task.count;
  shape.names_tasks = tasks > 0;
  shape.tasks = Spread(std::max(tasks, nodes), nodes);
  const int cpus_per_task = std::max(wishes.cpus_per_task, 1);
  const auto smallest = std::ranges::min_element(cluster, {}, &v1::Node::cpus);
  int most = wishes.tasks_per_node > 0 ? wishes.tasks_per_node
             : smallest == cluster.end()
                 ? 0
                 : static_cast<int>(smallest->cpus()) / cpus_per_task;
  if (wishes.cyclic || wishes.gpus_per_task.count + wishes.tasks_per_gpu > 0)
    most = 0;
  if (most >= shape.tasks.front())
    shape.tasks = Pack(std::max(tasks, nodes), nodes, most);
  if (wishes.gpus_per_task.count > 0) {
    // Muster spreads GPUs as evenly as it can, and these must follow the tasks.
    const bool follows = wishes.gpus_per_task.count == 1;
    shape.gpus = std::max(shape.gpus,
                          times(wishes.gpus_per_task.count,
                                follows ? std::max(tasks, nodes)
                                        : times(shape.tasks.front(), nodes)));
  }
  for (const GpuWish* wish :
       {&wishes.gpus, &wishes.gpus_per_node, &wishes.gpus_per_task}) {
    if (!wish->model.empty()) shape.gpu_model = wish->model;
  }
  const int gpus_per_node = DivideUp(shape.gpus, nodes);
  for (const int count : shape.tasks)
    shape.cpus.push_back(std::max(times(count, cpus_per_task),
                                  times(wishes.cpus_per_gpu, gpus_per_node)));
  shape.takes_default_cpus = wishes.cpus_per_task + wishes.cpus_per_gpu == 0 &&
                             gpus_per_node >= shape.tasks.front();
  const double memory =
      std::max({static_cast<double>(wishes.memory),
                static_cast<double>(wishes.memory_per_cpu) * shape.cpus.front(),
                static_cast<double>(wishes.memory_per_gpu) * gpus_per_node});
  shape.memory_bytes_per_node = static_cast<int64_t>(std::min(memory, 0x1p62));
  return shape;
}

}  // namespace

bool FitsOn(const Shape& shape, std::span<const v1::Node> cluster) {
  const int nodes = static_cast<int>(shape.tasks.size());
  return std::ranges::count_if(cluster, [&](const v1::Node& node) {
           return node.cpus() >= shape.cpus.front() &&
                  node.memory_bytes() >= shape.memory_bytes_per_node &&
                  node.gpus_size() >= DivideUp(shape.gpus, nodes);
         }) >= nodes;
}

absl::StatusOr<GpuWish> GpusOf(const Flags& flags, const std::string& option) {
  GpuWish wish;
  for (const std::string& item : flags.List(option)) {
    if (absl::EqualsIgnoreCase(item, "none")) continue;
    std::vector<std::string> parts = absl::StrSplit(
        absl::StripPrefix(absl::StripPrefix(item, "gres/"), "gres:"), ':');
    if (option == "gres" && parts.front() != "gpu")
      return Refusal("--gres: Muster has no resource '",
                     Printable(parts.front()), "', only gpu; leave it out");
    if (option == "gres") parts.erase(parts.begin());
    int count = 1;
    if (!parts.empty() &&
        parts.back().find_first_not_of("-0123456789") == std::string::npos) {
      const absl::StatusOr<int64_t> parsed =
          ParseInteger(parts.back(), 0, kMaxGpus);
      RETURN_IF_ERROR(At("--" + option, parsed.status()));
      count = static_cast<int>(*parsed);
      parts.pop_back();
    }
    if (parts.size() > 1 || wish.count > 0)
      return Refusal("--", option, ": '", Printable(flags.Get(option)),
                     "' is not one kind of GPU; write it like ",
                     option == "gres" ? "gpu:" : "", "a100:2");
    wish = {count, parts.empty() ? "" : parts.front()};
  }
  return wish;
}

absl::StatusOr<int> NodesOf(const Flags& flags) {
  if (!flags.Has("nodes")) return 0;
  const std::string range = flags.Get("nodes");
  const absl::StatusOr<int64_t> least =
      ParseInteger(range.substr(0, range.find('-')), 1, kMaxNodes);
  RETURN_IF_ERROR(At("--nodes", least.status()));
  return static_cast<int>(*least);
}

std::vector<int> Spread(int count, int nodes) {
  std::vector<int> counts(nodes, count / nodes);
  for (int node = 0; node < count % nodes; ++node) ++counts[node];
  return counts;
}

absl::StatusOr<Shape> ShapeOf(const Flags& flags,
                              std::span<const v1::Node> cluster) {
  ASSIGN_OR_RETURN(const Wishes wishes, WishesOf(flags));
  if (wishes.nodes > 0) return ShapeOn(wishes.nodes, wishes, cluster);
  const int most = std::min(std::max({wishes.tasks, wishes.gpus.count, 1}),
                            static_cast<int>(cluster.size()));
  for (int nodes = 1;
       nodes <= most && (wishes.tasks == 0 || nodes <= wishes.tasks); ++nodes) {
    if (Shape shape = ShapeOn(nodes, wishes, cluster); FitsOn(shape, cluster))
      return shape;
  }
  return ShapeOn(1, wishes, cluster);
}

}  // namespace muster::slurm
