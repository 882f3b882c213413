#include "cli/local/local_cluster.h"

#include <algorithm>
#include <atomic>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/backup/backup_folder.h"
#include "cli/render/console.h"
#include "cli/team/daemon_variables.h"
#include "common/base/address.h"
#include "common/base/clock.h"
#include "common/base/directory_lock.h"
#include "common/base/home.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/options/yaml_file.h"
#include "common/rpc/time_messages.h"
#include "nlohmann/json.hpp"

namespace muster::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ClusterShape, nodes, fake_gpus,
                                                cpus, cache_bytes,
                                                gpu_tolerance_bytes, port,
                                                config)

namespace {

constexpr int kShapeVersion = 1;
constexpr absl::Duration kStartTimeout = absl::Seconds(60);
constexpr absl::Duration kLookAgain = absl::Milliseconds(10);

Path Root() { return StateDirectory() / "local"; }

absl::StatusOr<ClusterShape> ReadShape(const Path& path) {
  if (!Exists(path)) return ClusterShape();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMiB));
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (json.at("version") == kShapeVersion) return json.get<ClusterShape>();
    return absl::FailedPreconditionError(absl::StrCat(
        path.native(), " was written by a newer Muster; run that one"));
  } catch (const nlohmann::json::exception&) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.native(),
        " is damaged; delete it, and give `muster up` its flags again"));
  }
}

// Below the rendezvous ports and those that Linux gives to outgoing
// connections, so that it is likely to be free next time too. It is even, and
// the web page takes the next.
int ChoosePort() {
  std::random_device random;
  int port = 0;
  for (int tries = 0;
       tries < 100 && (port == 0 || !IsPortFree(port) || !IsPortFree(port + 1));
       ++tries)
    port = 10000 + (2 * static_cast<int>(random() % 5000));
  return port;
}

// Settings that were written by hand hold a token that we could not give back.
absl::Status CheckSettingsMayChange() {
  ASSIGN_OR_RETURN(const std::optional<Settings> settings, ReadSettings());
  if (!settings || settings->local || ReadCluster(settings->name).ok())
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      SettingsPath().native(), " names the cluster at ", settings->address,
      "; for a local cluster beside it, set MUSTER_HOME to another folder"));
}

// The scheduler says what is wrong with the file, if anything is.
std::string BlobsIn(const std::string& config) {
  std::string blobs;
  if (config.empty()) return blobs;
  for (const YamlEntry& entry :
       ReadYamlFile(config, {}).value_or(std::vector<YamlEntry>())) {
    if (entry.option == "blobs")
      SetFromScalar({.set = Into(blobs)}, entry).IgnoreError();
  }
  return blobs;
}

std::string NodeName(int number) { return absl::StrCat("node-", number); }

bool HoldsTasks(const LocalDaemon& agent) {
  const absl::StatusOr<std::vector<std::string>> tasks =
      ListDirectory(agent.directory() / "tasks");
  return tasks.ok() && !tasks->empty();
}

// They then share the scheduler's commits.
constexpr size_t kCancelsAtOnce = 32;

absl::Status CancelEach(const Client& client, std::span<v1::Job> jobs,
                        size_t at_once) {
  std::atomic<size_t> next = 0;
  return RunInParallel(std::min(at_once, jobs.size()), [&] {
    for (size_t i = next++; i < jobs.size(); i = next++) {
      ASSIGN_OR_RETURN(
          jobs[i], client.Cancel(jobs[i].id(), "the cluster was taken down"));
    }
    return absl::OkStatus();
  });
}

}  // namespace

bool LocalCluster::Exists() { return muster::Exists(Root()); }

absl::StatusOr<LocalCluster> LocalCluster::Open() {
  absl::StatusOr<UniqueFd> lock = LockDirectory(Root());
  for (; absl::IsAlreadyExists(lock.status()); lock = LockDirectory(Root()))
    absl::SleepFor(kLookAgain);
  RETURN_IF_ERROR(lock.status());
  ASSIGN_OR_RETURN(ClusterShape shape, ReadShape(Root() / "cluster.json"));
  return LocalCluster(Root(), *std::move(lock), std::move(shape));
}

LocalCluster::LocalCluster(Path root, UniqueFd lock, ClusterShape shape)
    : root_(std::move(root)),
      lock_(std::move(lock)),
      scheduler_(LocalDaemon::Scheduler(root_)) {
  Adopt(std::move(shape));
}

void LocalCluster::Adopt(ClusterShape shape) {
  shape_ = std::move(shape);
  agents_.clear();
  while (std::ssize(agents_) < shape_.nodes)
    agents_.push_back(
        LocalDaemon::Agent(root_, static_cast<int>(agents_.size()) + 1));
}

std::string LocalCluster::Address() const {
  return absl::StrCat("127.0.0.1:", shape_.port);
}

absl::StatusOr<std::vector<v1::Node>> LocalCluster::Up(ClusterShape wanted,
                                                       bool renews_keys) {
  RETURN_IF_ERROR(CheckSettingsMayChange());
  if (wanted.port == 0) wanted.port = ChoosePort();
  const ClusterShape before = shape_;
  const bool was_up = scheduler_.IsRunning();
  const std::string working_text = ReadFile(WorkingConfig(), kMiB).value_or("");
  const std::string text =
      wanted.config.empty()
          ? ""
          : ReadFile(wanted.config, kMiB).value_or(working_text);
  const std::string kept = KeptVariables();
  std::string variables = kept;
  if (const std::string blobs = BlobsIn(wanted.config);
      !blobs.empty() && (renews_keys || kept.empty())) {
    ASSIGN_OR_RETURN(variables, RenewAwsVariables(blobs, kept));
  }
  RETURN_IF_ERROR(Reshape(wanted));
  if (text != working_text || variables != kept)
    RETURN_IF_ERROR(scheduler_.Stop());
  const absl::StatusOr<Client> client =
      StartScheduler(shape_.config, variables);
  if (!client.ok()) {
    // A bad flag or setting must not take a working cluster down.
    Adopt(before);
    if (!was_up || scheduler_.IsRunning()) return client.status();
    if (const absl::StatusOr<Client> again = StartScheduler();
        again.ok() && StartAgents(*again).ok())
      Note("The cluster is up again, with its earlier settings.");
    return client.status();
  }
  if (!shape_.config.empty())
    RETURN_IF_ERROR(
        ReplaceFile(WorkingConfig(), text, Durability::kSurvivesPowerCut));
  if (variables != kept)
    RETURN_IF_ERROR(
        ReplaceFile(VariablesFile(), variables, Durability::kSurvivesPowerCut));
  ASSIGN_OR_RETURN(const Settings settings, ReadCluster(kLocalClusterName));
  RETURN_IF_ERROR(WriteSettings(settings));
  // Only now, so that a port or a file that did not work is not remembered.
  nlohmann::json json = shape_;
  json["version"] = kShapeVersion;
  RETURN_IF_ERROR(ReplaceFile(
      root_ / "cluster.json",
      json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n",
      Durability::kSurvivesPowerCut));
  return StartAgents(*client);
}

absl::Status LocalCluster::Reshape(const ClusterShape& wanted) {
  if (wanted == shape_) return absl::OkStatus();
  // Jobs outlive a restart of the daemons, but not the loss of their node or
  // GPU.
  const bool keeps_gpus =
      wanted.nodes == shape_.nodes
          ? wanted.fake_gpus == shape_.fake_gpus
          : shape_.fake_gpus > 0 && wanted.fake_gpus == shape_.fake_gpus;
  if (HasTasks() && (wanted.nodes < shape_.nodes || !keeps_gpus)) {
    return absl::FailedPreconditionError(
        "the local cluster is running jobs on its present nodes; let them end, "
        "or run `muster down` first");
  }
  RETURN_IF_ERROR(StopDaemons());
  Adopt(wanted);
  return absl::OkStatus();
}

std::string LocalCluster::KeptVariables() const {
  return ReadFile(VariablesFile(), kMiB).value_or("");
}

absl::StatusOr<Client> LocalCluster::StartScheduler() {
  return StartScheduler(muster::Exists(WorkingConfig())
                            ? WorkingConfig().native()
                            : shape_.config,
                        KeptVariables());
}

absl::StatusOr<Client> LocalCluster::StartScheduler(
    const std::string& config, std::string_view variables) {
  const auto entries = EntriesOfEnvFile(variables);
  RETURN_IF_ERROR(At(VariablesFile().native(), entries.status()));
  scheduler_.SetVariables(*entries);
  std::vector<std::string> flags = {"--listen", Address()};
  if (!config.empty()) flags.insert(flags.begin(), {"--config", config});
  if (!scheduler_.IsRunning() && !IsPortFree(shape_.port)) {
    return absl::FailedPreconditionError(
        absl::StrCat("port ", shape_.port,
                     " is in use by another program; choose another with "
                     "`muster up --port P`"));
  }
  const Path standby = scheduler_.directory() / "standby";
  RETURN_IF_ERROR(RemoveTree(standby));
  const absl::Time deadline = SteadyNow() + kStartTimeout;
  do {
    RETURN_IF_ERROR(scheduler_.Ensure(flags));
    if (const absl::StatusOr<std::string> leader = ReadFile(standby, kKiB);
        leader.ok()) {
      RETURN_IF_ERROR(scheduler_.Stop());
      return absl::FailedPreconditionError(
          absl::StrCat("the scheduler on ", absl::StripAsciiWhitespace(*leader),
                       " leads the cluster of that database; stop it first"));
    }
    absl::SleepFor(kLookAgain);
  } while (!IsListening(shape_.port) && SteadyNow() < deadline);

  Settings settings = {
      .address = Address(), .local = true, .name = kLocalClusterName};
  ASSIGN_OR_RETURN(settings.token,
                   ReadFile(scheduler_.directory() / "admin.token", kKiB));
  absl::StripAsciiWhitespace(&settings.token);
  RETURN_IF_ERROR(SaveCluster(settings));
  return Client::Connect(settings, Note);
}

absl::StatusOr<std::vector<v1::Node>> LocalCluster::StartAgents(
    const Client& client) {
  // An agent that has lost its state is a new one, and the old one's jobs are
  // lost with it.
  for (int number = 1; number <= shape_.nodes; ++number) {
    if (!muster::Exists(agents_[number - 1].directory() / "agent-id"))
      client.DeleteNode(NodeName(number), /*force=*/true).IgnoreError();
  }

  for (const absl::Time deadline = SteadyNow() + kStartTimeout;
       SteadyNow() < deadline; absl::SleepFor(kLookAgain)) {
    ASSIGN_OR_RETURN(std::vector<v1::Node> nodes, client.ListNodes());
    bool all_ready = true;
    for (int number = 1; number <= shape_.nodes; ++number) {
      std::vector<std::string> flags = {
          "--scheduler",  Address(),
          "--token-file", scheduler_.directory() / "agent.token",
          "--name",       NodeName(number),
          "--slice",      absl::StrCat(number, "/", shape_.nodes),
          "--fake-gpus",  absl::StrCat(shape_.fake_gpus)};
      if (shape_.cpus > 0)
        flags.insert(flags.end(), {"--cpus", absl::StrCat(shape_.cpus)});
      if (shape_.cache_bytes >= 0)
        flags.insert(flags.end(),
                     {"--cache-size", TypedSize(shape_.cache_bytes)});
      if (shape_.gpu_tolerance_bytes > 0)
        flags.insert(flags.end(), {"--gpu-tolerance",
                                   TypedSize(shape_.gpu_tolerance_bytes)});
      LocalDaemon& agent = agents_[number - 1];
      RETURN_IF_ERROR(agent.Ensure(std::move(flags)));
      const auto node =
          std::ranges::find(nodes, NodeName(number), &v1::Node::name);
      all_ready &=
          agent.IsRunning() && node != nodes.end() && IsConnected(*node);
    }
    if (!all_ready) continue;
    // Those of a larger shape would otherwise be waited for in vain.
    for (int number = shape_.nodes + 1;
         muster::Exists(LocalDaemon::Agent(root_, number).directory());
         ++number) {
      if (client.DeleteNode(NodeName(number), /*force=*/false).ok())
        std::erase_if(nodes, [&](const v1::Node& node) {
          return node.name() == NodeName(number);
        });
    }
    return nodes;
  }
  return absl::DeadlineExceededError(absl::StrCat(
      "not every agent was ready after ", RoundedDuration(kStartTimeout),
      "; their logs are in ", root_.native()));
}

absl::StatusOr<std::optional<size_t>> LocalCluster::Down() {
  const bool was_up = scheduler_.IsRunning() || HasTasks() ||
                      HasPoolMachines() ||
                      std::ranges::any_of(agents_, &LocalDaemon::IsRunning);
  const absl::StatusOr<size_t> cancelled = was_up ? CancelAllJobs() : 0;
  // Without the scheduler, nothing would delete them.
  if (was_up && cancelled.ok()) RETURN_IF_ERROR(EmptyPools());
  RETURN_IF_ERROR(StopDaemons());
  RETURN_IF_ERROR(At("the daemons are stopped, but jobs may still be running",
                     cancelled.status()));
  return was_up ? std::optional(*cancelled) : std::nullopt;
}

absl::StatusOr<Path> LocalCluster::Restore(const Path& backup) {
  const Path token = scheduler_.directory() / "agent.token";
  const std::string token_before = ReadFile(token, kKiB).value_or("");
  ASSIGN_OR_RETURN(Path aside, RestoreBackup(backup, scheduler_.directory()));
  if (ReadFile(token, kKiB).value_or("") == token_before) return aside;
  // It may be another cluster's backup, which these agents would refuse.
  for (int number = 1;
       muster::Exists(LocalDaemon::Agent(root_, number).directory());
       ++number) {
    LocalDaemon agent = LocalDaemon::Agent(root_, number);
    RETURN_IF_ERROR(agent.Stop());
    if (HoldsTasks(agent)) continue;
    for (const char* name : {"agent-id", "cluster-id"})
      RETURN_IF_ERROR(RemoveTree(agent.directory() / name));
  }
  return aside;
}

absl::StatusOr<size_t> LocalCluster::CancelAllJobs() {
  // Jobs outlive their daemons, so stopping them takes a whole cluster.
  ASSIGN_OR_RETURN(const Client client, StartScheduler());
  v1::ListJobsRequest request;
  for (const v1::JobState state :
       {v1::JOB_STATE_QUEUED, v1::JOB_STATE_STARTING, v1::JOB_STATE_RUNNING,
        v1::JOB_STATE_STOPPING})
    request.add_states(state);
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs, client.ListJobs(request, 0));
  // A schedule holds nothing, and goes on after the next `muster up`.
  std::erase_if(jobs, [](const v1::Job& job) { return job.has_schedule(); });
  if (jobs.empty()) return 0;
  // The waiting ones first, or they would start in the room that the others
  // leave.
  const auto placed = std::ranges::stable_partition(
      jobs,
      [](const v1::Job& job) { return job.state() == v1::JOB_STATE_QUEUED; });
  // And those that await others before those, one by one, newest first.
  const auto free = std::ranges::stable_partition(
      jobs.begin(), placed.begin(),
      [](const v1::Job& job) { return !job.spec().after().empty(); });
  RETURN_IF_ERROR(CancelEach(client, {jobs.begin(), free.begin()}, 1));
  RETURN_IF_ERROR(CancelEach(client, free, kCancelsAtOnce));
  RETURN_IF_ERROR(CancelEach(client, placed, kCancelsAtOnce));
  RETURN_IF_ERROR(StartAgents(client).status());
  for (const v1::Job& job : jobs) {
    if (job.has_end_time()) continue;
    const absl::Time deadline =
        SteadyNow() + FromMessage(job.spec().grace()) + kStartTimeout;
    RETURN_IF_ERROR(At(absl::StrCat("job ", job.id()),
                       client.AwaitEnd(job.id(), deadline).status()));
  }
  return jobs.size();
}

absl::Status LocalCluster::EmptyPools() {
  ASSIGN_OR_RETURN(const Client client, StartScheduler());
  if (HasPoolMachines()) Note("Deleting the pools' machines.");
  RETURN_IF_ERROR(client.EmptyPools());
  for (const absl::Time deadline = SteadyNow() + kStartTimeout;;
       absl::SleepFor(kLookAgain)) {
    ASSIGN_OR_RETURN(const std::vector<v1::Pool> pools, client.ListPools());
    const auto left = std::ranges::find_if(
        pools, [](const v1::Pool& pool) { return !pool.machines().empty(); });
    if (left == pools.end()) return absl::OkStatus();
    if (SteadyNow() > deadline)
      return absl::DeadlineExceededError(absl::StrCat(
          "the scheduler stays up, since the pool ", left->name(),
          " has machines that are not deleted yet",
          left->error().empty() ? "" : " (" + left->error() + ")",
          "; run this again, or forget them with `muster pools remove --force ",
          left->name(), "`"));
  }
}

bool LocalCluster::HasPoolMachines() const {
  return muster::Exists(scheduler_.directory() / kPoolsFolder /
                        kHasMachinesMark);
}

absl::Status LocalCluster::StopDaemons() {
  absl::Status status;
  for (LocalDaemon& agent : agents_) status.Update(agent.Stop());
  status.Update(scheduler_.Stop());
  return status;
}

bool LocalCluster::HasTasks() const {
  return std::ranges::any_of(agents_, HoldsTasks);
}

}  // namespace muster::cli
