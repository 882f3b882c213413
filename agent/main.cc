// muster-agent: offers this machine to a scheduler, and runs the tasks it gets.

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "agent/agent.h"
#include "agent/cache/blob_store.h"
#include "agent/cache/folder_cache.h"
#include "agent/discovery/network.h"
#include "agent/environments/runtimes.h"
#include "agent/grpc_transfer_client.h"
#include "agent/health/health_monitor.h"
#include "agent/mlflow/server.h"
#include "agent/supervisor/jobs_unit.h"
#include "agent/tasks/log_uplink.h"
#include "agent/transfer/blob_fetcher.h"
#include "agent/transfer/grpc_blob_fetcher.h"
#include "agent/transfer/offers.h"
#include "agent/transfer/peer_server.h"
#include "common/base/account.h"
#include "common/base/address.h"
#include "common/base/directory_lock.h"
#include "common/base/file.h"
#include "common/base/home.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/options/daemon.h"
#include "common/rpc/connection.h"

namespace muster::agent {
namespace {

constexpr std::string_view kProgram = "muster-agent";

struct Settings {
  Endpoint scheduler = {.addresses = {{.host = "127.0.0.1"}}};
  Path token_file;
  Path state_directory = StateDirectory() / "agent";
  std::string name = HostName();
  std::string address;
  std::string interface;
  DiscoveryOptions discovery;
  int64_t gpu_tolerance_bytes = 0;
  std::optional<int64_t> cache_bytes;
  int peer_port = 0;
  bool no_peers = false;
  bool no_cgroups = false;
  Path jobs_unit_directory;
};

CommandLine DescribeCommandLine(Settings& settings) {
  DiscoveryOptions& discovery = settings.discovery;
  return {
      .program = std::string(kProgram),
      .usages = {"--token-file FILE [OPTIONS]"},
      .summary =
          "Offers this machine's GPUs, CPUs and memory to a scheduler, and "
          "runs the jobs that it is given. As root on a team's cluster it runs "
          "each as its owner, and otherwise as its own account. "
          "Jobs carry on while it restarts. `muster join` starts one.",
      .options =
          {
              {"scheduler", "HOST:PORT,...",
               "The scheduler, and any standby. Default: 127.0.0.1:7411.",
               ParsedInto(settings.scheduler.addresses, ParseAddresses)},
              {"token-file", "FILE",
               "The node's token, or on a one-person cluster a copy of the "
               "scheduler's agent.token.",
               Into(settings.token_file)},
              {"ca-file", "FILE",
               "The authority that signed the scheduler's certificate. "
               "Default: the system's.",
               Into(settings.scheduler.ca_file)},
              {"state-dir", "DIR",
               "Where jobs run and files are cached. Default: `agent` in "
               "$MUSTER_HOME or ~/.local/state/muster.",
               Into(settings.state_directory)},
              {"name", "NAME", "The node's name. Default: the host name.",
               Into(settings.name)},
              {"address", "HOST",
               "Where ranks on other nodes reach this one. Default: its "
               "address on the way to the scheduler.",
               Into(settings.address)},
              {"interface", "NAME",
               "The network interface for ranks' traffic: it gives the default "
               "of --address, NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME.",
               Into(settings.interface)},
              {"label", "KEY=VALUE",
               "Tag the node, for queues and jobs to choose by; repeat it, or "
               "use commas, for "
               "more. Gangs are kept within one `switch`, or else one `rack`.",
               [&discovery](std::string_view text) {
                 for (const std::string_view label : absl::StrSplit(text, ','))
                   RETURN_IF_ERROR(AddLabel(label, discovery.labels));
                 return absl::OkStatus();
               }},
              {"cpus", "C", "CPUs to offer. Default: all.",
               ParsedInto(discovery.cpus, ParseAmount)},
              {"memory", "SIZE", "Memory to offer. Default: all.",
               ParsedInto(discovery.memory_bytes, ParseSize)},
              {"cache-size", "SIZE",
               "How much disk the cache of code, inputs and environments may "
               "take, beyond "
               "what running jobs need. Default: half of the room at the "
               "start.",
               ParsedInto(settings.cache_bytes, ParseSize)},
              {"peer-port", "PORT",
               "Where other nodes fetch files from this one. Default: any free "
               "port.",
               Into(settings.peer_port, 0, 65535)},
              {"no-peers", "",
               "Open no port for other nodes, and fetch no files from them.",
               Into(settings.no_peers)},
              {"gpu-tolerance", "SIZE",
               "Give a GPU out although processes outside Muster use up to "
               "this much of its memory. A desktop's small processes never "
               "count. Default: 0.",
               ParsedInto(settings.gpu_tolerance_bytes, ParseSize)},
              {"no-cgroups", "",
               "Make no cgroups for jobs: enforce their memory limits by "
               "watching what they use, and leave all CPUs and GPUs open to "
               "them.",
               Into(settings.no_cgroups)},
              {"jobs-unit", "DIR",
               "Run jobs in muster-jobs.service, whose runtime directory this "
               "is. The agent's own unit gives it.",
               Into(settings.jobs_unit_directory)},
              {"fake-gpus", "K",
               "Offer K made-up GPUs instead of the real ones, for trying "
               "things out.",
               Into(discovery.fake_gpus, 0, 1024)},
              {"slice", "I/N",
               "Offer only the I-th of N equal parts of the machine.",
               ParsedInto(discovery.slice, Slice::Parse)},
          },
      .examples = {"muster-agent --scheduler head.example.org:7411 "
                   "--token-file agent.token --ca-file ca.pem"}};
}

// In a build, or as installed.
Path FindPythonPackage() {
  for (const char* place : {"python", "share/muster/python"}) {
    Path folder = ProgramDirectory().parent_path() / place;
    if (Exists(folder / "muster/__init__.py")) return folder;
  }
  return Path();
}

absl::StatusOr<std::string> ChooseAddress(const Settings& settings) {
  std::string address = settings.address;
  if (!settings.interface.empty()) {
    ASSIGN_OR_RETURN(const std::string own,
                     AddressOfInterface(settings.interface));
    if (address.empty()) address = own;
  }
  return address.empty() ? AddressTowards(settings.scheduler.addresses.front())
                         : address;
}

// A node that cannot listen still fetches from those that can.
std::optional<wire::PeerEndpoint> TryToServePeers(const Settings& settings,
                                                  const std::string& address,
                                                  Offers& offers) {
  if (settings.no_peers) return std::nullopt;
  // A name may mean another of the machine's addresses to the other nodes.
  in6_addr ignored = {};
  const bool is_exact =
      Address{address}.IsLoopback() ||
      ((inet_pton(AF_INET, address.c_str(), &ignored) == 1 ||
        inet_pton(AF_INET6, address.c_str(), &ignored) == 1) &&
       IsOwnAddress(address));
  absl::StatusOr<wire::PeerEndpoint> endpoint =
      ServePeers({is_exact ? address : "::", settings.peer_port}, offers);
  if (endpoint.ok()) {
    LOG(INFO) << "Serving files to other nodes on port " << endpoint->port();
    return *std::move(endpoint);
  }
  LOG(WARNING) << "Other nodes cannot fetch files from this one: "
               << endpoint.status().message() << "; choose another --peer-port";
  return std::nullopt;
}

bool KnowsEveryDevice(const NodeInfo& info) {
  return !info.gpus.empty() &&
         std::ranges::all_of(info.gpus, [&](const api::Gpu& gpu) {
           return info.gpu_minors.contains(gpu.uuid());
         });
}

// Where tasks' own are made. The agent's TMPDIR can name a larger disk.
Path TemporaryDirectory() {
  const Path chosen = GetEnv("TMPDIR");
  return IsDirectory(chosen) ? Absolute(chosen) : "/tmp";
}

void FindPrograms(bool has_fake_gpus, NodeInfo& info) {
  info.runtimes = FindRuntimes(GetEnv("PATH"));
  AddTrainer(ProgramDirectory(), has_fake_gpus, info.runtimes);
  if (!info.runtimes.contains(kImageRuntime)) return;
  const absl::Status tried =
      TryImageRuntime(info.runtimes[kImageRuntime], TemporaryDirectory());
  if (tried.ok()) return;
  LOG(WARNING) << "This node takes no jobs with images: " << tried.message();
  info.image_problem = tried.message();
  info.runtimes.erase(kImageRuntime);
}

absl::StatusOr<Protections> ChooseProtections(
    const Settings& settings, const std::optional<JobsUnit>& unit,
    const NodeInfo& info) {
  Cgroups parents;
  if (unit) {
    ASSIGN_OR_RETURN(parents, unit->AwaitCgroups());
  } else if (!settings.no_cgroups) {
    parents = CgroupsBelowOwn();
  }
  Protections protections = FindProtections(
      settings.no_cgroups ? Cgroups() : parents, KnowsEveryDevice(info));
  LOG(INFO) << "Memory limits are enforced by "
            << (protections.memory_parent.empty()
                    ? "watching what jobs use"
                    : "cgroups in " + protections.memory_parent.native());
  return protections;
}

// Returns only if the agent could not start.
absl::Status Serve(Settings settings) {
  if (settings.token_file.empty())
    return absl::InvalidArgumentError(
        "--token-file is missing; use `muster join`, or copy agent.token from "
        "the scheduler's state "
        "directory");
  ASSIGN_OR_RETURN(const std::string address, ChooseAddress(settings));
  ASSIGN_OR_RETURN(settings.scheduler.token,
                   ReadFile(settings.token_file, kKiB));
  const Path directory = Absolute(settings.state_directory);
  ASSIGN_OR_RETURN(const UniqueFd lock, LockDirectory(directory));
  ASSIGN_OR_RETURN(Identity identity, Identity::Load(directory));
  ASSIGN_OR_RETURN(const Connection control,
                   Connection::Create(settings.scheduler));
  ASSIGN_OR_RETURN(Connection bulk, Connection::Create(settings.scheduler));
  ASSIGN_OR_RETURN(Connection tunnels, Connection::Create(settings.scheduler));
  ASSIGN_OR_RETURN(const BlobStore blobs,
                   FolderCache::OpenBlobs(directory / "cache"));
  Offers offers(blobs);
  const std::unique_ptr<BlobFetcher> fetcher = MakeGrpcBlobFetcher(
      bulk, settings.name, settings.no_peers ? nullptr : &offers);
  FolderCache cache(blobs, directory / "environments",
                    {settings.cache_bytes, settings.discovery.slice.count},
                    *fetcher);
  const std::unique_ptr<TransferClient> transfer_client =
      MakeGrpcTransferClient(std::move(bulk));
  ASSIGN_OR_RETURN(
      const std::string mlflow_uri,
      StartMlflowServer(directory / "tasks", directory / "mlflow-port",
                        *transfer_client, cache));
  NodeInfo info = DiscoverNode(settings.discovery, identity.agent_id());
  // From here on its children are followed by their sockets, and need no
  // reaping.
  std::signal(SIGCHLD, SIG_IGN);
  FindPrograms(settings.discovery.fake_gpus > 0, info);
  std::optional<JobsUnit> unit;
  if (!settings.jobs_unit_directory.empty())
    unit.emplace(settings.jobs_unit_directory);
  const auto is_shutting_down = [&] { return unit && !unit->IsActive(); };
  ASSIGN_OR_RETURN(const Protections protections,
                   ChooseProtections(settings, unit, info));
  HealthMonitor health(info,
                       {.tasks_directory = directory / "tasks",
                        .gpu_tolerance_bytes = settings.gpu_tolerance_bytes,
                        .cached_inputs = [&] { return cache.SharedFolders(); },
                        .disk_room_bytes = [&] { return cache.DiskRoom(); },
                        .is_shutting_down = is_shutting_down});
  Forker forker(ProgramDirectory() / "muster-supervisor", unit);
  const RetainedFiles retained_files(directory / "leftovers");
  const std::string language = GetEnv("LANG");
  const NodeContext node = {
      .name = settings.name,
      .address = address,
      .interface = settings.interface.empty() ? InterfaceOf(address)
                                              : settings.interface,
      .interface_was_chosen = !settings.interface.empty(),
      .info = info,
      .account = CurrentAccount(),
      .runs_as_owner = geteuid() == 0,
      .ca_file = settings.scheduler.ca_file.empty()
                     ? Path()
                     : Absolute(settings.scheduler.ca_file),
      .language = language.empty() ? "C.UTF-8" : language,
      .program_directory = ProgramDirectory(),
      .tasks_directory = directory / "tasks",
      .environments_directory = cache.environments(),
      .temporary_directory = TemporaryDirectory(),
      .protections = protections,
      .python_directory = FindPythonPackage(),
      .mlflow_uri = mlflow_uri,
      .peer = TryToServePeers(settings, address, offers),
      .cache = &cache,
      .fetcher = fetcher.get(),
      .retained_files = &retained_files,
      .transfer_client = transfer_client.get(),
      .logs = new LogUplink(*transfer_client),  // For the life of the process.
      .forker = &forker,
      .health = &health};
  LOG(INFO) << "Offering "
            << Count(std::ssize(node.info.gpus),
                     settings.discovery.fake_gpus > 0 ? "fake GPU" : "GPU")
            << ", " << FormatCpus(node.info.millicpus) << " and "
            << FormatSize(node.info.memory_bytes) << " to "
            << FormatAddresses(settings.scheduler.addresses);

  Agent agent(node, std::move(identity), std::move(tunnels));
  RETURN_IF_ERROR(agent.Start());
  std::thread([&] { ExitWithError(kProgram, agent.Serve(control)); }).detach();
  ExitOnStopSignal([&] {
    if (is_shutting_down()) agent.AwaitDelivery();
  });
}

}  // namespace
}  // namespace muster::agent

int main(int argc, char** argv) {
  muster::agent::Settings settings;
  const muster::CommandLine command_line =
      muster::agent::DescribeCommandLine(settings);
  if (const std::optional<int> status =
          muster::StartDaemon(command_line, argc, argv))
    return *status;
  muster::ExitWithError(command_line.program, muster::agent::Serve(settings));
}
