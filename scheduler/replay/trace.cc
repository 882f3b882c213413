#include "scheduler/replay/trace.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/strings/str_format.h"
#include "common/base/csv.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::scheduler {
namespace {

constexpr double kMaxSeconds = 4e9;
constexpr int kMaxGpusPerNode = 64;
constexpr size_t kMaxTraceJobs = 2'000'000;
// A trace says nothing of CPUs, so there are plenty.
constexpr int64_t kMillicpusPerNode = 1'000'000;

// The GPUs of each node that a queue may use, from the most to the fewest.
using Sizes = std::vector<int>;

// As few nodes as hold the GPUs in even shares. Where only uneven ones would
// fit, the policy chooses.
Demand DemandFor(double gpus, const Sizes& sizes) {
  Demand demand = {.gpus = static_cast<int>(std::ceil(gpus))};
  if (demand.gpus == 1)
    demand.gpu_share = static_cast<int>(std::lround(gpus * kWholeGpu));
  if (sizes.empty() || demand.gpus <= sizes.front()) return demand;
  int nodes = 0;
  for (int held = 0; held < demand.gpus && nodes < std::ssize(sizes); ++nodes)
    held += sizes[nodes];
  const int larger_shares = demand.gpus % nodes;
  const bool fits_evenly =
      sizes[nodes - 1] >= demand.gpus / nodes &&
      (larger_shares == 0 || sizes[larger_shares - 1] > demand.gpus / nodes);
  demand.nodes = fits_evenly ? nodes : 0;
  demand.ddp = !fits_evenly;
  return demand;
}

// On half its GPUs if that is whole, on all of them, or on twice as many.
void MakeElastic(const Sizes& sizes, RecordedJob& job) {
  JobSpec& spec = job.spec;
  const int gpus = job.usual_gpus = spec.demand.gpus;
  if (gpus == 0 || spec.demand.gpu_share < kWholeGpu) return;
  if (gpus % 2 == 0)
    spec.larger.push_back(
        std::exchange(spec.demand, DemandFor(gpus / 2.0, sizes)));
  spec.larger.push_back(DemandFor(2 * gpus, sizes));
}

absl::Status ReadNodes(const Path& path, Workload& workload,
                       std::map<std::string, Sizes>& sizes) {
  RETURN_IF_ERROR(ReadCsv(
      path, {"queue", "nodes", "gpus_per_node"}, [&](const CsvRow& row) {
        ASSIGN_OR_RETURN(const std::string queue, row.Name("queue"));
        ASSIGN_OR_RETURN(const int64_t nodes, row.Whole("nodes", kMaxNodes));
        ASSIGN_OR_RETURN(const int64_t gpus,
                         row.Whole("gpus_per_node", kMaxGpusPerNode));
        if (std::ssize(workload.nodes) + nodes > kMaxNodes)
          return absl::InvalidArgumentError(
              absl::StrCat("the cluster has more than ", kMaxNodes, " nodes"));
        Sizes& own = sizes[queue];
        for (int64_t made = 0; made < nodes; ++made) {
          const std::string name =
              absl::StrFormat("%05d", workload.nodes.size());
          NodeInfo node = {.name = name,
                           .millicpus = kMillicpusPerNode,
                           .labels = {{"queue", queue}}};
          for (int index = 0; index < gpus; ++index)
            node.gpus.push_back(
                {.index = index, .uuid = absl::StrCat(name, "/", index)});
          workload.nodes.push_back(std::move(node));
          own.push_back(static_cast<int>(gpus));
        }
        return absl::OkStatus();
      }));
  return workload.nodes.empty()
             ? absl::InvalidArgumentError(
                   path.native() +
                   ": it has no nodes; add a row for each queue")
             : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Workload> ReadTrace(const Path& jobs, const Path& cluster,
                                   TraceOptions options) {
  Workload workload;
  std::map<std::string, Sizes> sizes;
  RETURN_IF_ERROR(ReadNodes(cluster, workload, sizes));
  Sizes all_sizes;
  for (auto& [name, own] : sizes) {
    workload.queues.push_back({.name = name,
                               .gpus = std::reduce(own.begin(), own.end()),
                               .node_labels = options.borrowing
                                                  ? Labels()
                                                  : Labels{{"queue", name}}});
    std::ranges::sort(own, std::greater());
    all_sizes.insert(all_sizes.end(), own.begin(), own.end());
  }
  std::ranges::sort(all_sizes, std::greater());

  RETURN_IF_ERROR(ReadCsv(
      jobs, {"job", "submit_s", "duration_s", "gpus", "user", "queue"},
      [&](const CsvRow& row) {
        if (workload.jobs.size() == kMaxTraceJobs)
          return absl::InvalidArgumentError(
              absl::StrCat("the trace has more than ", kMaxTraceJobs,
                           " jobs; replay a part of it"));
        ASSIGN_OR_RETURN(std::string name, row.Name("job"));
        ASSIGN_OR_RETURN(const double submit,
                         row.Amount("submit_s", kMaxSeconds));
        ASSIGN_OR_RETURN(const double duration,
                         row.Amount("duration_s", kMaxSeconds));
        ASSIGN_OR_RETURN(const double gpus, row.Amount("gpus", kMaxGpus));
        if (gpus != std::floor(gpus) && (gpus > 1 || gpus < 0.001))
          return absl::InvalidArgumentError(absl::StrCat(
              "gpus: ", gpus,
              " is neither a whole number nor a share of one GPU"));
        const auto own = sizes.find(row.Text("queue"));
        if (own == sizes.end())
          return absl::InvalidArgumentError(absl::StrCat(
              "queue: '", Printable(row.Text("queue").substr(0, 80)),
              "' is not in ", cluster.native(), "; add a row for it there"));
        const Sizes& usable = options.borrowing ? all_sizes : own->second;
        workload.jobs.push_back({std::move(name),
                                 row.Text("user"),
                                 absl::Seconds(submit),
                                 absl::Seconds(duration),
                                 {.demand = DemandFor(gpus, usable),
                                  .queue = own->first,
                                  .preemptible = true}});
        if (options.elastic) MakeElastic(usable, workload.jobs.back());
        return absl::OkStatus();
      }));
  if (workload.jobs.empty())
    return absl::InvalidArgumentError(jobs.native() +
                                      ": it has no jobs below its header");
  return workload;
}

}  // namespace muster::scheduler
