#include <algorithm>

#include "cli/client/settings.h"
#include "cli/doctor/checks.h"
#include "cli/local/local_cluster.h"
#include "cli/verbs/verbs.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

// Returns whether there were any to tell of.
bool TellOfUnusedGpus() {
  const auto inspected = []() -> absl::StatusOr<v1::InspectResponse> {
    ASSIGN_OR_RETURN(const Settings settings, ReadCluster(kLocalClusterName));
    ASSIGN_OR_RETURN(const Client client, Client::Connect(settings, Note));
    return client.Inspect();
  }();
  if (!inspected.ok() || inspected->nodes().empty()) return false;
  // All the nodes are parts of one machine.
  const v1::Inspection& machine = inspected->nodes(0);
  for (const std::string& problem : machine.gpu_problems()) Note(problem + ".");
  for (const Diagnosis& left_out : CheckLeftOut(machine))
    Note(absl::StrCat(left_out.finding, "; ", left_out.remedy, "."));
  return !machine.gpu_problems().empty() || !machine.mig_gpus().empty();
}

}  // namespace

absl::StatusOr<int> UpVerb(Invocation& invocation) {
  std::optional<int> nodes;
  std::optional<int> fake_gpus;
  std::optional<int> port;
  std::optional<double> cpus;
  std::optional<int64_t> cache_bytes;
  std::optional<int64_t> gpu_tolerance_bytes;
  Path config;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"[OPTIONS]"},
           .summary =
               "Starts a scheduler and agents on this machine, for you alone, "
               "and returns once they are ready. Flags are remembered: run it "
               "again without any to restart whatever is missing.",
           .options =
               {{"nodes", "N",
                 "Agents to start, which divide the machine among them. "
                 "Default: 1.",
                 Into(nodes, 0, 256)},
                {"fake-gpus", "K",
                 "Give each node K made-up GPUs instead of real ones, for "
                 "trying things out.",
                 Into(fake_gpus, 0, 1024)},
                {"cpus", "C",
                 "CPUs on each node. Default: its part of the machine's.",
                 ParsedInto(cpus, ParseAmount)},
                {"cache-size", "SIZE",
                 "The disk that each node's cache may take. Default: its part "
                 "of half of the room.",
                 ParsedInto(cache_bytes, ParseSize)},
                {"gpu-tolerance", "SIZE",
                 "Give a GPU out although programs outside Muster use up to "
                 "this much of its memory. Default: 0, beside a desktop's.",
                 ParsedInto(gpu_tolerance_bytes, ParseSize)},
                {"port", "P",
                 "The scheduler's port on loopback. Default: a free one.",
                 Into(port, 1, 65535)},
                {"config", "FILE",
                 "Settings for the scheduler; see `muster-scheduler --help`.",
                 Into(config)}},
           .examples = {"muster up", "muster up --nodes 2 --fake-gpus 4"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));

  ASSIGN_OR_RETURN(LocalCluster cluster, LocalCluster::Open());
  const ClusterShape& before = cluster.shape();
  const ClusterShape wanted = {
      .nodes = nodes.value_or(before.nodes),
      .fake_gpus = fake_gpus.value_or(before.fake_gpus),
      .cpus = cpus.value_or(before.cpus),
      .cache_bytes = cache_bytes.value_or(before.cache_bytes),
      .gpu_tolerance_bytes =
          gpu_tolerance_bytes.value_or(before.gpu_tolerance_bytes),
      .port = port.value_or(before.port),
      .config = config.empty() ? before.config : Absolute(config).native()};
  ASSIGN_OR_RETURN(const std::optional<Settings> current, ReadSettings());
  ASSIGN_OR_RETURN(const std::vector<v1::Node> ready,
                   cluster.Up(wanted, /*renews_keys=*/!config.empty()));

  int gpus = 0;
  int connected = 0;
  for (const v1::Node& node : ready) {
    if (!IsConnected(node)) continue;
    ++connected;
    gpus += node.gpus_size();
  }
  Note(absl::StrCat(
      "Muster is up at ", cluster.Address(), " with ", Count(connected, "node"),
      " and ", Count(gpus, wanted.fake_gpus > 0 ? "fake GPU" : "GPU"), "."));
  if (current && !current->local)
    Note(absl::StrCat(
        "It is the current cluster now. To go back: muster clusters use ",
        current->name));
  for (const v1::Node& node : ready) {
    if (node.state() != v1::NODE_STATE_READY)
      Note(absl::StrCat(node.name(), " takes no jobs: ", node.reason(), "."));
  }
  const bool has_unused_gpus = wanted.fake_gpus == 0 && TellOfUnusedGpus();
  if (gpus == 0 && wanted.nodes > 0 && !has_unused_gpus)
    Note(
        "No NVIDIA GPU was found. To try GPU jobs all the same: muster up "
        "--fake-gpus 2");
  if (const std::string other = GetEnv("MUSTER_ADDRESS");
      !other.empty() && other != cluster.Address()) {
    Note(absl::StrCat("MUSTER_ADDRESS is set, so other commands go to ", other,
                      " until you unset it."));
  }
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
