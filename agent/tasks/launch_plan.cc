#include "agent/tasks/launch_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/scratch.h"
#include "agent/tasks/assignment.h"
#include "agent/tasks/lent_programs.h"
#include "agent/tasks/mpi_hosts.h"
#include "agent/tasks/ownership.h"
#include "agent/tasks/preflight.h"
#include "agent/tasks/source_map.h"
#include "common/base/address.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/manifest.h"
#include "common/rpc/time_messages.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

constexpr std::string_view kDefaultSearchPath = "/usr/local/bin:/usr/bin:/bin";

// For a job that has said too little to have a rhythm. Only one that holds GPUs
// or can deadlock is judged.
constexpr absl::Duration kPatience = absl::Minutes(10);

int64_t Milliseconds(const google::protobuf::Duration& duration) {
  return absl::ToInt64Milliseconds(
      absl::Ceil(FromMessage(duration), absl::Milliseconds(1)));
}

// The task's CPUs, scaled down where the node offers more than it has.
int64_t RealMillicpus(const NodeInfo& info,
                      const wire::Assignment& assignment) {
  return assignment.millicpus() * info.real_millicpus /
         std::max(info.millicpus, info.real_millicpus);
}

// More threads than real CPUs would only spin against each other.
int64_t ThreadsPerProcess(const NodeInfo& info,
                          const wire::Assignment& assignment) {
  const int processes =
      assignment.spec().mpi()
          ? assignment.peers(assignment.id().node_rank()).processes()
          : assignment.processes();
  return std::max<int64_t>(1,
                           RealMillicpus(info, assignment) / 1000 / processes);
}

std::string AddressOf(const wire::Peer& peer, int place) {
  return Address{peer.address(), peer.first_port() + 1 + place}.ToString();
}

std::string TensorFlowConfig(const wire::Assignment& assignment, int rank) {
  nlohmann::json workers = nlohmann::json::array();
  for (const wire::Peer& peer : assignment.peers()) {
    for (int process = 0; process < peer.processes(); ++process)
      workers.push_back(AddressOf(peer, process));
  }
  return nlohmann::json({{"cluster", {{"worker", workers}}},
                         {"task", {{"type", "worker"}, {"index", rank}}}})
      .dump();
}

// What --env may override.
Variables Defaults(const NodeContext& node, const wire::Assignment& assignment,
                   const TaskDirectory& directory) {
  const UnixAccount account = AccountOf(node, directory);
  const std::string_view search_path = assignment.spec().search_path().empty()
                                           ? kDefaultSearchPath
                                           : assignment.spec().search_path();
  Variables defaults = {
      {"PATH", absl::StrCat(search_path, ":", node.program_directory.native())},
      {"HOME", account.home},
      {"USER", account.name},
      {"LANG", node.language},
      {"OMP_NUM_THREADS",
       absl::StrCat(ThreadsPerProcess(node.info, assignment))},
      {"PYTHONUNBUFFERED", "1"},
      {"MASTER_ADDR", assignment.master_address()},
      {"MASTER_PORT", absl::StrCat(assignment.master_port())}};
  if (!node.ca_file.empty()) defaults["MUSTER_CA_FILE"] = node.ca_file;
  // Gloo would take what the host's name resolves to, which is often loopback.
  if (!node.interface.empty()) defaults["GLOO_SOCKET_IFNAME"] = node.interface;
  // NCCL chooses well by itself, and prefers InfiniBand.
  if (node.interface_was_chosen)
    defaults["NCCL_SOCKET_IFNAME"] = "=" + node.interface;  // Not as a prefix.
  return defaults;
}

Variables FlightRecorderSettings(const wire::Assignment& assignment,
                                 const TaskDirectory& seen) {
  Variables settings = {
      {"TORCH_FR_BUFFER_SIZE", "2000"},
      {"TORCH_NCCL_DUMP_ON_TIMEOUT", "1"},
      {"TORCH_NCCL_DEBUG_INFO_TEMP_FILE", seen.Outputs() / "nccl_trace_rank_"}};
  // PyTorch 2.10 dumps on request only with this older name, and warns of it in
  // every log. That is worth it only if Muster may end a hang before NCCL does.
  if (assignment.spec().has_hang_timeout())
    settings["TORCH_NCCL_TRACE_BUFFER_SIZE"] = "2000";
  return settings;
}

bool IsFenced(const NodeContext& node, const TaskDirectory& directory) {
  return directory.owner() && !node.protections.fence_parent.empty();
}

void PlanCgroups(const NodeContext& node, const wire::Assignment& assignment,
                 const TaskDirectory& directory, Launch& launch) {
  const std::string name =
      absl::StrCat("job-", assignment.id().job(), "-", RandomHex(4));
  const Protections& can = node.protections;
  if (!can.memory_parent.empty()) launch.cgroup = can.memory_parent / name;
  if (!can.cpu_parent.empty()) launch.cpu_cgroup = can.cpu_parent / name;
  if (!IsFenced(node, directory)) return;
  launch.fence_cgroup = can.fence_parent / name;
  for (const std::string& uuid : assignment.gpu_uuids())
    launch.gpu_minors.push_back(node.info.gpu_minors.at(uuid));
}

// Whether the task needs something that lies in the node's own /dev/shm.
bool NeedsNodesSharedMemory(const NodeContext& node,
                            const wire::Assignment& assignment) {
  std::vector<Path> folders = {node.tasks_directory, node.temporary_directory,
                               assignment.spec().in_place_directory(),
                               assignment.spec().python_environment()};
  for (const auto& [name, input] : assignment.spec().inputs())
    folders.emplace_back(input.node_path());
  if (std::ranges::any_of(folders, [](const Path& folder) {
        return !folder.empty() &&
               IsWithin(Absolute(folder).native(), kSharedMemoryFolder);
      }))
    return true;
  // CUDA talks to an MPS server there.
  return !assignment.gpu_uuids().empty() &&
         (Exists("/tmp/nvidia-mps/control") ||
          assignment.spec().env().contains("CUDA_MPS_PIPE_DIRECTORY"));
}

// A process with a GPU of its own runs near that, and any other near them all.
std::vector<int> CpusOfProcess(const NodeContext& node,
                               const wire::Assignment& assignment,
                               int local_rank) {
  std::vector<std::string> gpus;
  for (const api::Gpu& gpu : AllocatedGpus(node, assignment))
    gpus.push_back(gpu.uuid());
  if (gpus.empty()) return {};
  const int64_t millicpus_per_gpu =
      RealMillicpus(node.info, assignment) / std::ssize(gpus);
  if (assignment.processes() == std::ssize(gpus)) gpus = {gpus[local_rank]};
  return node.info.locality.CpusNear(gpus, millicpus_per_gpu);
}

std::string VisibleDevices(const NodeContext& node,
                           const std::vector<api::Gpu>& gpus, bool is_fenced) {
  std::vector<std::string> names;
  names.reserve(gpus.size());
  for (const api::Gpu& gpu : gpus) {
    if (!node.info.mig_gpus.empty()) {
      names.push_back(gpu.uuid());  // Beside MIG, CUDA's numbers are others.
    } else {
      // Behind a fence, CUDA counts only the GPUs that it can open.
      names.push_back(
          absl::StrCat(is_fenced ? std::ssize(names) : gpu.index()));
    }
  }
  return absl::StrJoin(names, ",");
}

// What describes the task, and so cannot be overridden.
Variables Facts(const NodeContext& node, const wire::Assignment& assignment,
                const TaskDirectory& directory, const TaskDirectory& seen) {
  const std::vector<api::Gpu> gpus = AllocatedGpus(node, assignment);
  Variables facts = {
      {"NODE_RANK", absl::StrCat(assignment.id().node_rank())},
      {"MUSTER_NUM_NODES", absl::StrCat(assignment.num_nodes())},
      {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
      {"CUDA_VISIBLE_DEVICES",
       VisibleDevices(node, gpus, IsFenced(node, directory))},
      {"MUSTER_GPUS", absl::StrJoin(gpus, ",",
                                    [](std::string* out, const api::Gpu& gpu) {
                                      *out += gpu.uuid();
                                    })},
      {"MUSTER_JOB_ID", absl::StrCat(assignment.id().job())},
      {"MUSTER_ATTEMPT", absl::StrCat(assignment.id().attempt())},
      {"MUSTER_NODE", node.name},
      {"MUSTER_OUTPUT_DIR", seen.Outputs()},
      {"MUSTER_CHECKPOINT_DIR", seen.Checkpoints()},
      {"MUSTER_EVENTS", directory.Events()},
      {std::string(kTaskMarkerVariable), directory.root()}};
  // For python/sitecustomize.py, after a launcher has set the other.
  if (!gpus.empty())
    facts["MUSTER_VISIBLE_DEVICES"] = facts["CUDA_VISIBLE_DEVICES"];
  if (assignment.has_resume_from())
    facts["MUSTER_RESUME_FROM"] =
        seen.Checkpoints() / assignment.resume_from().name();
  if (assignment.has_array_index()) {
    facts["MUSTER_ARRAY_INDEX"] = absl::StrCat(assignment.array_index());
    facts["MUSTER_ARRAY_ID"] = absl::StrCat(assignment.array_id());
  }
  if (assignment.spec().time_limit().seconds() > 0)
    facts["MUSTER_TIME_LIMIT"] =
        absl::StrCat(assignment.spec().time_limit().seconds());
  if (!node.interface.empty()) facts["MUSTER_INTERFACE"] = node.interface;
  if (assignment.memory_bytes() > 0)
    facts["MUSTER_MEMORY"] = absl::StrCat(assignment.memory_bytes());
  if (!gpus.empty() && gpus.front().fake()) facts["MUSTER_FAKE_GPUS"] = "1";
  // Not the link, which tools such as `find` would not follow.
  for (const auto& [name, input] : assignment.spec().inputs())
    facts["MUSTER_INPUT_" + absl::AsciiStrToUpper(name)] =
        Absolute(directory.Input(name));
  for (const auto& [name, value] : assignment.spec().params())
    facts["MUSTER_PARAM_" + absl::AsciiStrToUpper(name)] = value;
  for (const wire::Peer& peer : assignment.peers()) {
    if (assignment.spec().ports() == 0 && !assignment.spec().mpi()) break;
    const char* comma = facts.contains("MUSTER_NODES") ? "," : "";
    absl::StrAppend(&facts["MUSTER_NODES"], comma, peer.name());
    absl::StrAppend(
        &facts["MUSTER_ADDRESSES"], comma,
        AddressOf(peer, assignment.spec().tensorflow() ? peer.processes() : 0));
  }
  if (IsRanked(assignment.spec())) {
    facts["WORLD_SIZE"] = absl::StrCat(assignment.world_size());
    facts["LOCAL_WORLD_SIZE"] = absl::StrCat(assignment.processes());
  }
  return facts;
}

}  // namespace

absl::StatusOr<Launch> PlanLaunch(const NodeContext& node,
                                  const wire::Assignment& assignment,
                                  const TaskDirectory& directory,
                                  const Path& seen_as,
                                  const JobEnvironment& environment) {
  const TaskDirectory seen(seen_as);
  Launch launch = {
      .command = CommandOf(assignment.spec()),
      .directory = assignment.spec().in_place_directory().empty()
                       ? seen.Work().native()
                       : assignment.spec().in_place_directory(),
      .seen_as = seen_as,
      .grace_ms = Milliseconds(assignment.spec().grace()),
      .log_limit_bytes = assignment.log_limit_bytes(),
      .time_limit_ms = Milliseconds(assignment.spec().time_limit()),
      // In most programs the other nodes have nothing to say.
      .hang_timeout_ms = assignment.id().node_rank() == 0
                             ? Milliseconds(assignment.spec().hang_timeout())
                             : 0,
      .memory_limit_bytes = assignment.spec().memory_bytes(),
      .patience_ms =
          assignment.gpu_uuids().empty() && assignment.world_size() == 1
              ? 0
              : absl::ToInt64Milliseconds(kPatience),
      .longest_silence_ms = Milliseconds(assignment.longest_silence()),
      .has_peers = assignment.num_nodes() > 1,
      .memory_share_bytes = assignment.memory_bytes(),
      .millicpus = assignment.millicpus(),
      // Short, since programs put sockets there, whose paths have 107 bytes.
      .temporary_directory =
          node.temporary_directory / ("muster-" + RandomHex(5)),
      .own_shared_memory = node.protections.own_shared_memory &&
                           !NeedsNodesSharedMemory(node, assignment),
      .umask = assignment.spec().has_umask()
                   ? static_cast<int>(assignment.spec().umask())
                   : -1,
      .mark = NewMark(),
      .owner = directory.owner().value_or(UnixAccount()),
      .read_only = node.cache->root(),
      .interactive = assignment.spec().interactive(),
      .token = absl::StrCat(directory.root().filename().native(), "-",
                            RandomHex(24)),
      .resumed = assignment.has_resume_from() || assignment.has_restore()};
  PlanCgroups(node, assignment, directory, launch);
  for (const auto& [name, input] : assignment.spec().inputs()) {
    if (input.node_path().empty())
      launch.shared_trees.push_back(Absolute(directory.Input(name)));
  }

  // Of two values for a name, the first stays.
  Variables variables = Facts(node, assignment, directory, seen);
  std::set<std::string> given;
  for (const auto* values : {&assignment.spec().env(), &assignment.secrets()}) {
    variables.insert(values->begin(), values->end());
    for (const auto& [name, value] : *values) given.insert(name);
  }
  if (!given.empty()) variables["MUSTER_ENV_NAMES"] = absl::StrJoin(given, ",");
  variables["MUSTER_TMPDIR"] = launch.temporary_directory;
  variables.emplace("TMPDIR", launch.temporary_directory);
  variables.merge(Defaults(node, assignment, directory));
  if (!assignment.gpu_uuids().empty())
    variables.merge(FlightRecorderSettings(assignment, seen));
  const bool tracks_here = !variables.contains("MLFLOW_TRACKING_URI");
  if (tracks_here) {
    // The link that MLflow would print leads to no page.
    variables.insert({{"MLFLOW_TRACKING_URI", node.mlflow_uri},
                      {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true"}});
    variables.erase("MLFLOW_TRACKING_TOKEN");
    // An image may have its own list, to which sitecustomize.py adds.
    if (!environment.image || variables.contains("no_proxy") ||
        variables.contains("NO_PROXY"))
      KeepLoopbackFromProxy(variables);
  }
  if (assignment.spec().in_place_directory().empty()) {
    const SourceMap sources(assignment, directory, seen.Work());
    sources.Redirect(launch.command, variables);
  }
  if (!node.python_directory.empty()) {
    std::string& path = variables["PYTHONPATH"];
    absl::StrAppend(&path, path.empty() ? "" : ":",
                    node.python_directory.native());
  }
  if (assignment.spec().mpi()) {
    const Path prefix = environment.image
                            ? kPrefixInImage
                            : node.program_directory.parent_path();
    ASSIGN_OR_RETURN(Variables of_mpi,
                     WriteHostFiles(assignment, directory, prefix));
    variables.merge(of_mpi);
    launch.command.insert(launch.command.begin(), prefix / "bin/muster-steps");
  }
  RETURN_IF_ERROR(EnterEnvironment(node, assignment, directory, environment,
                                   variables, launch));
  for (int local_rank = 0; local_rank < assignment.processes(); ++local_rank) {
    Launch::Process& process =
        launch.processes.emplace_back(assignment.first_rank() + local_rank);
    process.cpus = CpusOfProcess(node, assignment, local_rank);
    if (IsRanked(assignment.spec()))
      process.environment = {absl::StrCat("RANK=", process.rank),
                             absl::StrCat("LOCAL_RANK=", local_rank)};
    if (tracks_here)
      process.environment.push_back(absl::StrCat(
          "MLFLOW_TRACKING_TOKEN=", launch.token, "-", process.rank));
    if (assignment.spec().tensorflow())
      process.environment.push_back("TF_CONFIG=" +
                                    TensorFlowConfig(assignment, process.rank));
  }
  for (const auto& [name, value] : variables) {
    if (!IsRanked(assignment.spec()) ||
        (name != "RANK" && name != "LOCAL_RANK"))
      launch.environment.push_back(absl::StrCat(name, "=", value));
  }
  if (LacksPythonEnvironment(assignment, directory)) {
    launch.notes.push_back(absl::StrCat(
        "the Python environment ", assignment.spec().python_environment(),
        " is missing here, so any Python that the job starts is another one; ",
        RemedyForPython(node, assignment.spec())));
  }
  return launch;
}

}  // namespace muster::agent
