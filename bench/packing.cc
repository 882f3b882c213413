// Fills a cluster with the pods of Alibaba's openb trace, through the real core
// and policy, and prints how much of its GPUs could be given out.

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/base/csv.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/core/cluster.h"
#include "scheduler/policy/default_policy.h"
#include "scheduler/policy/fifo_policy.h"

namespace muster::scheduler {
namespace {

constexpr int kSeeds = 10;
constexpr int kPercentOffered = 130;
constexpr int64_t kMostOfAnything = 1'000'000'000;

absl::StatusOr<std::vector<NodeInfo>> ReadNodes(const Path& path) {
  std::vector<NodeInfo> nodes;
  RETURN_IF_ERROR(ReadCsv(
      path, {"sn", "cpu_milli", "memory_mib", "gpu", "model"},
      [&](const CsvRow& row) {
        NodeInfo& node = nodes.emplace_back();
        ASSIGN_OR_RETURN(node.name, row.Name("sn"));
        ASSIGN_OR_RETURN(node.millicpus,
                         row.Whole("cpu_milli", kMostOfAnything));
        ASSIGN_OR_RETURN(node.memory_bytes,
                         row.Whole("memory_mib", kMostOfAnything));
        node.memory_bytes *= kMiB;
        ASSIGN_OR_RETURN(const int64_t gpus, row.Whole("gpu", 64));
        for (int index = 0; index < gpus; ++index)
          node.gpus.push_back(
              {index, absl::StrCat(node.name, "/", index), row.Text("model")});
        return absl::OkStatus();
      }));
  return nodes;
}

absl::StatusOr<std::vector<Demand>> ReadPods(const Path& path) {
  std::vector<Demand> pods;
  RETURN_IF_ERROR(ReadCsv(
      path, {"cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec"},
      [&](const CsvRow& row) {
        ASSIGN_OR_RETURN(const int64_t millicpus,
                         row.Whole("cpu_milli", kMostOfAnything));
        ASSIGN_OR_RETURN(const int64_t memory_mib,
                         row.Whole("memory_mib", kMostOfAnything));
        ASSIGN_OR_RETURN(const int64_t gpus, row.Whole("num_gpu", 64));
        ASSIGN_OR_RETURN(const int64_t share,
                         row.Whole("gpu_milli", kWholeGpu));
        // To Muster, 0 would mean the default.
        pods.push_back(
            {.gpus = static_cast<int>(gpus),
             .millicpus = std::max<int64_t>(millicpus, 1),
             .memory_bytes = std::max<int64_t>(memory_mib * kMiB, 1),
             .gpu_share = gpus == 1 ? static_cast<int>(share) : kWholeGpu,
             .gpu_model =
                 absl::StrReplaceAll(row.Text("gpu_spec"), {{"|", ","}})});
        return absl::OkStatus();
      }));
  if (std::ranges::none_of(pods, &Demand::Milligpus))
    return absl::InvalidArgumentError(path.native() +
                                      ": no pod asks for a GPU");
  return pods;
}

// All pods, and random repeats until they ask for `milligpus`, in a random
// order.
std::vector<Demand> Resample(const std::vector<Demand>& pods, int64_t milligpus,
                             int seed) {
  std::mt19937_64 random(seed);
  std::vector<Demand> sample = pods;
  int64_t asked =
      std::transform_reduce(pods.begin(), pods.end(), int64_t{0}, std::plus(),
                            std::mem_fn(&Demand::Milligpus));
  while (asked < milligpus)
    asked += sample.emplace_back(pods[random() % pods.size()]).Milligpus();
  for (size_t left = sample.size(); left > 1; --left)
    std::swap(sample[left - 1], sample[random() % left]);
  return sample;
}

// Offers the pods one at a time. One that finds no room is dropped. Returns the
// thousandths of GPUs given out.
int64_t Pack(const std::vector<NodeInfo>& nodes,
             const std::vector<Demand>& pods, std::unique_ptr<Policy> policy) {
  Cluster cluster({}, std::move(policy), {}, {});
  for (size_t place = 0; place < nodes.size(); ++place)
    CHECK_OK(cluster.nodes().Attach(StreamId{place}, {.info = nodes[place]}));
  for (const Demand& pod : pods) {
    const absl::StatusOr<JobId> id =
        cluster.jobs().Submit({.spec = {.demand = pod}});
    cluster.Settle();
    if (id.ok() && cluster.state().waiting.contains(*id))
      cluster.jobs().Cancel(*id, "no room");
  }
  return cluster.state().common_use.milligpus;
}

template <typename WaitingJob>
void Measure(std::string_view label, const std::vector<NodeInfo>& nodes,
             const std::vector<Demand>& pods) {
  int64_t milligpus = 0;
  for (const NodeInfo& node : nodes)
    milligpus += std::ssize(node.gpus) * kWholeGpu;
  std::vector<double> percents;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const int64_t given =
        Pack(nodes, Resample(pods, milligpus * kPercentOffered / 100, seed),
             std::make_unique<WaitingJob>());
    percents.push_back(100.0 * static_cast<double>(given) /
                       static_cast<double>(milligpus));
  }
  std::cout << absl::StrFormat(
                   "%-24s %.2f%% of the GPUs allocated (%.2f%% to %.2f%% over "
                   "%d seeds)\n",
                   label,
                   std::reduce(percents.begin(), percents.end()) / kSeeds,
                   std::ranges::min(percents), std::ranges::max(percents),
                   kSeeds)
            << std::flush;
}

absl::Status Run(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<NodeInfo> nodes,
                   ReadNodes(folder / "openb_node_list_gpu_node.csv"));
  for (const std::string list : {"default", "gpushare100"}) {
    ASSIGN_OR_RETURN(
        const std::vector<Demand> pods,
        ReadPods(folder / absl::StrCat("openb_pod_list_", list, ".csv")));
    Measure<FifoPolicy>(list + ", best fit", nodes, pods);
    Measure<DefaultPolicy>(list + ", Muster", nodes, pods);
  }
  return absl::OkStatus();
}

}  // namespace

}  // namespace muster::scheduler

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr
        << "Usage: ./dev bench packing DIR\nDIR holds the CSV files of the "
           "openb trace; docs/benchmarks.md says where they are published.\n";
    return 2;
  }
  const absl::Status status = muster::scheduler::Run(argv[1]);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
