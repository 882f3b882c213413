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

struct RequestedShape {
  int nodes = 0;
  int tasks = 0;
  int tasks_per_node = 0;
  int tasks_per_gpu = 0;
  bool cyclic = false;
  int cpus_per_task = 0;
  int cpus_per_gpu = 0;
  GpuRequest gpus;
  GpuRequest gpus_per_node;
  GpuRequest gpus_per_task;
  int64_t memory = 0;
  int64_t memory_per_cpu = 0;
  int64_t memory_per_gpu = 0;
};

absl::StatusOr<RequestedShape> RequestedShapeOf(const Flags& flags) {
  RequestedShape requested;
  ASSIGN_OR_RETURN(requested.nodes, NodesOf(flags));
  ASSIGN_OR_RETURN(requested.cyclic, IsCyclic(flags));
  for (const auto& [name, count] :
       {std::pair("ntasks", &requested.tasks),
        {"ntasks-per-node", &requested.tasks_per_node},
        {"ntasks-per-gpu", &requested.tasks_per_gpu},
        {"cpus-per-task", &requested.cpus_per_task},
        {"cpus-per-gpu", &requested.cpus_per_gpu}}) {
    ASSIGN_OR_RETURN(*count, flags.Count(name));
  }
  ASSIGN_OR_RETURN(requested.gpus, GpusOf(flags, "gpus"));
  ASSIGN_OR_RETURN(
      requested.gpus_per_node,
      GpusOf(flags, flags.Has("gpus-per-node") ? "gpus-per-node" : "gres"));
  ASSIGN_OR_RETURN(requested.gpus_per_task, GpusOf(flags, "gpus-per-task"));
  for (const auto& [name, bytes] :
       {std::pair("mem", &requested.memory),
        {"mem-per-cpu", &requested.memory_per_cpu},
        {"mem-per-gpu", &requested.memory_per_gpu}}) {
    const absl::StatusOr<int64_t> parsed = ParseMemory(flags.Get(name, "0"));
    RETURN_IF_ERROR(At(absl::StrCat("--", name), parsed.status()));
    *bytes = *parsed;
  }
  if (requested.nodes == 0 && flags.Has("nodelist")) {
    ASSIGN_OR_RETURN(const std::vector<std::string> named,
                     ExpandHosts(flags.Get("nodelist")));
    requested.nodes = static_cast<int>(named.size());
  }
  if (requested.nodes == 0 && requested.tasks > 0 &&
      requested.tasks_per_node > 0)
    requested.nodes = DivideUp(requested.tasks, requested.tasks_per_node);
  if (requested.nodes == 0 && requested.gpus.count > 0 &&
      requested.gpus_per_node.count > 0)
    requested.nodes =
        DivideUp(requested.gpus.count, requested.gpus_per_node.count);
  if (requested.tasks > 0)
    requested.nodes = std::min(requested.nodes, requested.tasks);
  if (requested.tasks_per_node > 0 && requested.nodes > 0 &&
      requested.tasks > int64_t{requested.tasks_per_node} * requested.nodes)
    return Refusal("--ntasks=", requested.tasks, " is more than ",
                   requested.nodes,
                   " nodes of --ntasks-per-node=", requested.tasks_per_node,
                   " hold; change one of them");
  return requested;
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

Shape ShapeOn(int nodes, const RequestedShape& requested,
              std::span<const v1::Node> cluster) {
  const auto times = [](int64_t a, int64_t b) { return DivideUp(a * b, 1); };
  Shape shape = {.gpus = std::max(requested.gpus.count,
                                  times(requested.gpus_per_node.count, nodes))};
  int tasks = requested.tasks > 0 ? requested.tasks
                                  : times(requested.tasks_per_node, nodes);
  if (tasks == 0) tasks = times(requested.tasks_per_gpu, shape.gpus);
  if (tasks == 0 && requested.gpus_per_task.count > 0)
    tasks = shape.gpus / requested.gpus_per_task.count;
  shape.names_tasks = tasks > 0;
  shape.tasks = Spread(std::max(tasks, nodes), nodes);
  const int cpus_per_task = std::max(requested.cpus_per_task, 1);
  const auto smallest = std::ranges::min_element(cluster, {}, &v1::Node::cpus);
  int most = requested.tasks_per_node > 0 ? requested.tasks_per_node
             : smallest == cluster.end()
                 ? 0
                 : static_cast<int>(smallest->cpus()) / cpus_per_task;
  if (requested.cyclic ||
      requested.gpus_per_task.count + requested.tasks_per_gpu > 0)
    most = 0;
  if (most >= shape.tasks.front())
    shape.tasks = Pack(std::max(tasks, nodes), nodes, most);
  if (requested.gpus_per_task.count > 0) {
    // Muster spreads GPUs as evenly as it can, and these must follow the tasks.
    const bool follows = requested.gpus_per_task.count == 1;
    shape.gpus = std::max(shape.gpus,
                          times(requested.gpus_per_task.count,
                                follows ? std::max(tasks, nodes)
                                        : times(shape.tasks.front(), nodes)));
  }
  for (const GpuRequest* gpu_request :
       {&requested.gpus, &requested.gpus_per_node, &requested.gpus_per_task}) {
    if (!gpu_request->model.empty()) shape.gpu_model = gpu_request->model;
  }
  const int gpus_per_node = DivideUp(shape.gpus, nodes);
  for (const int count : shape.tasks)
    shape.cpus.push_back(
        std::max(times(count, cpus_per_task),
                 times(requested.cpus_per_gpu, gpus_per_node)));
  shape.takes_default_cpus =
      requested.cpus_per_task + requested.cpus_per_gpu == 0 &&
      gpus_per_node >= shape.tasks.front();
  const double memory = std::max(
      {static_cast<double>(requested.memory),
       static_cast<double>(requested.memory_per_cpu) * shape.cpus.front(),
       static_cast<double>(requested.memory_per_gpu) * gpus_per_node});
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

absl::StatusOr<GpuRequest> GpusOf(const Flags& flags,
                                  const std::string& option) {
  GpuRequest gpu_request;
  for (const std::string& item : flags.List(option)) {
    if (absl::EqualsIgnoreCase(item, "none")) continue;
    std::vector<std::string> parts = absl::StrSplit(
        absl::StripPrefix(absl::StripPrefix(item, "gres/"), "gres:"), ':');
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
    if (parts.size() > 1 || gpu_request.count > 0)
      return Refusal("--", option, ": '", Printable(flags.Get(option)),
                     "' is not one kind of GPU; write it like ",
                     option == "gres" ? "gpu:" : "", "a100:2");
    gpu_request = {count, parts.empty() ? "" : parts.front()};
  }
  return gpu_request;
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
  ASSIGN_OR_RETURN(const RequestedShape requested, RequestedShapeOf(flags));
  if (requested.nodes > 0) return ShapeOn(requested.nodes, requested, cluster);
  const int most =
      std::min(std::max({requested.tasks, requested.gpus.count, 1}),
               static_cast<int>(cluster.size()));
  for (int nodes = 1;
       nodes <= most && (requested.tasks == 0 || nodes <= requested.tasks);
       ++nodes) {
    if (Shape shape = ShapeOn(nodes, requested, cluster);
        FitsOn(shape, cluster))
      return shape;
  }
  return ShapeOn(1, requested, cluster);
}

}  // namespace muster::slurm
