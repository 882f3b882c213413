// muster-scheduler: wires the parts together, and serves until it is told to
// stop.

#include <sys/stat.h>

#include <algorithm>
#include <atomic>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/directory_lock.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/options/daemon.h"
#include "common/options/yaml_file.h"
#include "scheduler/agents/agent_service.h"
#include "scheduler/api/services.h"
#include "scheduler/policy/default_policy.h"
#include "scheduler/server/grpc_server.h"
#include "scheduler/store/sqlite_catalog.h"
#include "scheduler/store/sqlite_store.h"
#include "scheduler/web/web_server.h"

namespace muster::scheduler {
namespace {

struct Settings {
  Path state_directory = StateDirectory() / "scheduler";
  ListenOptions listen;
  WebOptions web;
  int64_t log_limit_bytes = 256 * kMiB;
  absl::Duration retention = absl::InfiniteDuration();
  Timeouts timeouts;
};

absl::StatusOr<int64_t> ParseLogLimit(std::string_view text) {
  ASSIGN_OR_RETURN(const int64_t bytes, ParseSize(text));
  if (bytes < 64 * kKiB)
    return absl::InvalidArgumentError("must be at least 64K");
  return bytes;
}

absl::StatusOr<absl::Duration> ParseTimeout(std::string_view text) {
  ASSIGN_OR_RETURN(const absl::Duration timeout, ParseDuration(text));
  if (timeout < absl::Seconds(1))
    return absl::InvalidArgumentError("must be at least 1s");
  return timeout;
}

absl::StatusOr<std::string> ParseWebUrl(std::string_view text) {
  text = absl::StripSuffix(text, "/");
  std::string_view host = text;
  if ((absl::ConsumePrefix(&host, "https://") ||
       absl::ConsumePrefix(&host, "http://")) &&
      !absl::StrContains(host, '/') && Address::Parse(host).ok())
    return std::string(text);
  return absl::InvalidArgumentError(
      "must be like https://muster.example.org, with no path");
}

absl::Status ReadConfig(const Path& path, const std::vector<Option>& options) {
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlFile(path, {NamesOf(options)}));
  return SetFromScalars(options, entries);
}

CommandLine DescribeCommandLine(Settings& settings) {
  std::vector<Option> options = {
      {"state-dir", "DIR",
       "Where the database, blobs, logs and tokens are kept. Default: "
       "`scheduler` in $MUSTER_HOME or ~/.local/state/muster.",
       Into(settings.state_directory)},
      {"listen", "HOST:PORT",
       "Default: 127.0.0.1:7411. Anything but loopback needs TLS.",
       ParsedInto(settings.listen.address, Address::Parse)},
      {"web-listen", "HOST:PORT",
       "Where the web page is served. Default: the port after that of "
       "--listen.",
       ParsedInto(settings.web.address, Address::Parse)},
      {"web-url", "URL",
       "The page's address in links, if users reach it through a proxy.",
       ParsedInto(settings.web.url, ParseWebUrl)},
      {"tls-cert", "FILE", "The scheduler's certificate chain, in PEM form.",
       Into(settings.listen.tls_certificate)},
      {"tls-key", "FILE", "Its private key.", Into(settings.listen.tls_key)},
      {"log-limit", "SIZE",
       "How much of each process's log is kept: three quarters from its start, "
       "and the rest from its end. Default: 256M.",
       ParsedInto(settings.log_limit_bytes, ParseLogLimit)},
      {"retention", "DURATION",
       "How long an ended job keeps its code, inputs, outputs, checkpoints and "
       "logs, such as 90d. Default: for ever.",
       ParsedInto(settings.retention, ParseTimeout)},
      {"node-timeout", "DURATION",
       "How long a node may be offline before it is lost and its jobs are "
       "requeued. Default: 1m.",
       ParsedInto(settings.timeouts.node, ParseTimeout)},
      {"node-probation", "DURATION",
       "How long a node that failed job after job is set aside. Default: 10m.",
       ParsedInto(settings.timeouts.probation, ParseTimeout)},
  };
  options.push_back(
      {"config", "FILE",
       "A YAML file with any of the above as keys, such as `log_limit: 1G`. "
       "Flags after it override it.",
       [options](std::string_view path) { return ReadConfig(path, options); }});
  return {.program = "muster-scheduler",
          .usages = {"[OPTIONS]"},
          .summary =
              "Takes jobs, places them on the nodes' agents, and keeps their "
              "state, logs and files. It makes its tokens, admin.token and "
              "agent.token, in its state directory.",
          .options = std::move(options),
          .examples = {
              "muster-scheduler --state-dir /var/lib/muster/scheduler --listen "
              "0.0.0.0:7411 --tls-cert head.pem --tls-key head.key"}};
}

// A new database would give out the ids again whose logs lie here.
absl::Status CheckDatabaseIsThere(const StateLayout& layout) {
  if (SizeOrZero(layout.Database()) > 0 || !Exists(layout.Logs()))
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      "the database ", layout.Database().native(),
      " is empty or gone, and its jobs' logs are still there; restore a backup "
      "with `muster restore`, or start afresh in an empty state directory"));
}

// Returns only if the scheduler could not start.
absl::Status Serve(Settings settings) {
  settings.listen.node_timeout = settings.timeouts.node;
  const Path directory = Absolute(settings.state_directory);
  umask(0077);
  ASSIGN_OR_RETURN(const UniqueFd lock, LockDirectory(directory));
  const StateLayout layout = {directory};
  RETURN_IF_ERROR(CheckDatabaseIsThere(layout));
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store,
                   OpenSqliteStore(layout.Database()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog,
                   OpenSqliteCatalog(layout.Database()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Sessions> sessions,
                   Sessions::Load(*catalog));
  ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Load(directory, *sessions));
  ASSIGN_OR_RETURN(
      BlobStore blobs,
      BlobStore::Open(layout.Blobs(), BlobStore::Role::kOriginals));
  RETURN_IF_ERROR(MakeDirectories(layout.Checkpoints()));
  CheckpointStore checkpoints(layout.Checkpoints(), blobs);
  JobFiles files(std::move(blobs));
  LogStore logs(layout.Logs());
  JobNotifier notifier;
  AgentHub hub(store->cluster_id(), settings.log_limit_bytes);

  // From the clock, so that a restart changes it too.
  std::atomic<int64_t> revision = absl::ToUnixMicros(absl::Now());
  const auto announce = [&](const Changes& changes) {
    for (const Orders& orders : changes.orders) hub.Send(orders);
    for (const Job& job : changes.jobs) notifier.Notify(job.id);
    if (changes.HasRows()) ++revision;
  };
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Engine> engine,
      Engine::Start(
          *store,
          {.make_policy = [] { return std::make_unique<DefaultPolicy>(); },
           .timeouts = settings.timeouts,
           .on_commit = announce,
           .on_reset =
               [&](const absl::Status& cause) { hub.CloseAll(cause); }}));

  // A backup's logs are newer than its database. Its live jobs are all held.
  RETURN_IF_ERROR(engine->Call([&](Cluster& cluster) {
    for (const auto& [id, job] : cluster.state().jobs) {
      if (job.hold) logs.DropAfter(id, static_cast<int>(job.attempts.size()));
    }
    return absl::OkStatus();
  }));

  Collector collector({*store, *catalog, files, checkpoints, logs},
                      settings.retention);
  BestTrials best_trials(*store, logs);
  const Backend backend = {
      tokens, *sessions,   *store,    *catalog,    *engine, notifier, logs,
      files,  checkpoints, collector, best_trials, layout,  revision};
  TrialWatcher trials(*store, logs, *engine);
  Tunnels tunnels(backend, hub);
  RETURN_IF_ERROR(CheckListenOptions(settings.listen));
  ASSIGN_OR_RETURN(std::unique_ptr<WebServer> web,
                   WebServer::Bind(settings.web, settings.listen.address,
                                   settings.listen.tls_certificate,
                                   settings.listen.tls_key));
  std::vector<std::unique_ptr<grpc::Service>> services =
      MakePublicServices(backend);
  services.push_back(MakeWebService(backend, web->address()));
  services.push_back(MakeTunnelService(tunnels));
  services.push_back(MakeAgentService(backend, hub, tunnels, trials));
  ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                   StartGrpcServer(settings.listen, tokens, services));
  web->Start(
      {tokens, *sessions, server->InProcessChannel({}), store->cluster_id()});
  LOG(INFO) << "Serving on " << settings.listen.address.ToString()
            << ", and the web page on port " << web->address().port()
            << ", with state in " << directory.native();
  collector.StartSchedule();
  ExitOnStopSignal();
}

}  // namespace
}  // namespace muster::scheduler

int main(int argc, char** argv) {
  muster::scheduler::Settings settings;
  const muster::CommandLine command_line =
      muster::scheduler::DescribeCommandLine(settings);
  if (const std::optional<int> status =
          muster::StartDaemon(command_line, argc, argv))
    return *status;
  muster::ExitWithError(command_line.program,
                        muster::scheduler::Serve(settings));
}
