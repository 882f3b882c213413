// muster-scheduler: wires the parts together, and serves until it is told to
// stop.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "common/base/address.h"
#include "common/base/directory_lock.h"
#include "common/base/file.h"
#include "common/base/local_daemon.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/options/daemon.h"
#include "scheduler/agents/agent_service.h"
#include "scheduler/agents/log_intake.h"
#include "scheduler/agents/prefetcher.h"
#include "scheduler/agents/running_jobs.h"
#include "scheduler/agents/tunnels.h"
#include "scheduler/api/call.h"
#include "scheduler/api/followers.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/schedule_runner.h"
#include "scheduler/api/services.h"
#include "scheduler/api/user_buckets.h"
#include "scheduler/api/users.h"
#include "scheduler/blobs/disk_room.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/notify/notifier.h"
#include "scheduler/policy/default_policy.h"
#include "scheduler/pools/provider_runner.h"
#include "scheduler/retention/log_archive.h"
#include "scheduler/server/blob_setup.h"
#include "scheduler/server/grpc_server.h"
#include "scheduler/server/settings.h"
#include "scheduler/server/state_mirror.h"
#include "scheduler/server/storage.h"
#include "scheduler/server/team.h"
#include "scheduler/store/sql_catalog.h"
#include "scheduler/store/sql_store.h"
#include "scheduler/web/web_server.h"

namespace muster::scheduler {
namespace {

std::string PageUrl(const v1::GetWebAddressResponse& page,
                    const std::string& host) {
  if (!page.url().empty()) return page.url();
  return (page.tls() ? "https://" : "http://") +
         Address{host, page.port()}.ToString();
}

// Returns only if the scheduler could not start, or was not to serve.
absl::Status Serve(Settings settings) {
  settings.listen.node_timeout = settings.timeouts.node;
  const Path directory = Absolute(settings.state_directory);
  umask(0077);
  ASSIGN_OR_RETURN(const UniqueFd lock, LockDirectory(directory));
  const StateLayout layout = {settings.shared_directory.empty()
                                  ? directory
                                  : Absolute(settings.shared_directory)};
  RETURN_IF_ERROR(MakeDirectories(layout.root));
  // SQLite has no lease, so a shared directory is one scheduler's alone.
  ASSIGN_OR_RETURN(const UniqueFd shared_lock,
                   settings.database.empty() && layout.root != directory
                       ? LockDirectory(layout.root)
                       : UniqueFd());
  if (!settings.move_to.empty()) {
    ASSIGN_OR_RETURN(const std::string words, MoveDatabase(layout, settings));
    return WriteAll(STDERR_FILENO, words, "standard error");
  }
  const bool is_mirrored = !settings.database.empty() && settings.blobs &&
                           settings.shared_directory.empty();
  // A new standby gets the authority only once it leads.
  if (!settings.database.empty() && settings.admin_to_invite.empty() &&
      (!is_mirrored || Exists(layout.Tls())))
    RETURN_IF_ERROR(CheckCouldServe(layout, settings.listen));
  ASSIGN_OR_RETURN(const Storage storage, [&] {
    const StoppableWait wait;
    return OpenStorage(layout, settings);
  }());
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store,
                   OpenStore(*storage.database));
  ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog,
                   OpenCatalog(*storage.database));
  ASSIGN_OR_RETURN(const std::unique_ptr<Sessions> sessions,
                   Sessions::Load(*catalog));
  ASSIGN_OR_RETURN(const std::unique_ptr<AccessStore> access_store,
                   AccessStore::Load(*catalog));
  StateMirror mirror(layout, *catalog);
  if (is_mirrored) {
    RETURN_IF_ERROR(mirror.SyncKeys());
    RETURN_IF_ERROR(mirror.PullAudit());
  }
  if (!settings.admin_to_invite.empty()) {
    ASSIGN_OR_RETURN(const std::string lines,
                     InviteAdmin(layout, *access_store, settings));
    return WriteAll(STDOUT_FILENO, lines, "standard output");
  }
  Throttle throttle(settings.quota);
  ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Load(layout.root, *access_store,
                                                     *sessions, throttle));
  ASSIGN_OR_RETURN(const PublicAddress public_address,
                   SetUpPublicAddress(layout, settings));
  if (is_mirrored) RETURN_IF_ERROR(mirror.SyncKeys());
  // With a full disk it must still serve.
  if (const absl::Status written =
          WriteBackupAccess(settings, public_address, tokens);
      !written.ok())
    LOG(WARNING) << written.message();
  const AuditLog audit(layout.Audit());
  Counters counters;
  Notifier notifier(settings.notify);
  ScheduleRunner schedules;
  RemoveTree(layout.DatabaseCopies()).IgnoreError();
  ASSIGN_OR_RETURN(const std::unique_ptr<PackStore> blobs, [&] {
    const StoppableWait wait;
    return OpenBlobs(layout, settings.blobs, *storage.database, *store,
                     *catalog);
  }());
  JobFiles files(*blobs);
  SaveStore saves(files, *catalog);
  Uploads uploads(*catalog, *blobs, settings.quota.storage_bytes);
  LogArchive archive(layout.Logs(), files, *store, *catalog);
  ASSIGN_OR_RETURN(const bool has_archive, HasHadBucket(*catalog));
  LogStore logs(layout.Logs(), has_archive ? &archive : nullptr);
  JobFollowers followers;
  AgentHub hub(*access_store, store->cluster_id(),
               storage.lease == nullptr ? 0 : storage.lease->epoch(),
               settings.log_limit_bytes);
  ProviderRunner provider_runner;

  // From the clock, so that a restart changes it too.
  std::atomic<int64_t> revision = absl::ToUnixMicros(absl::Now());
  RunningJobs running_jobs(*store);
  const auto announce = [&](const Changes& changes) {
    running_jobs.Update(changes.jobs);
    schedules.Notice(changes.jobs);
    for (const Orders& orders : changes.orders) hub.Send(orders);
    for (const Job& job : changes.jobs) {
      followers.of_state.NoteChange(job.id);
      followers.of_logs.NoteChange(job.id);
      notifier.Consider(job);
      if (!job.end_time) continue;
      if (!job.array) counters.CountEnding(job.State());
      if (std::ranges::any_of(job.attempts, &Attempt::save_round))
        std::thread([&saves, job] { saves.Retire(job); }).detach();
      files.holds().ReleaseAll(Holds::OfJob(job.id));
    }
    if (changes.ConcernsPools()) provider_runner.Wake();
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
               [&](const absl::Status& cause) {
                 running_jobs.ForgetAll();
                 hub.CloseAll(cause);
               }}));

  // A backup's logs are newer than its database. Its live jobs are all held.
  RETURN_IF_ERROR(engine->Call([&](Cluster& cluster) {
    for (const auto& [id, job] : cluster.state().jobs) {
      if (job.hold) logs.DropAfter(id, static_cast<int>(job.attempts.size()));
      notifier.Recall(job);
    }
    return absl::OkStatus();
  }));

  Collector collector({*store, *catalog, files, saves, logs, uploads},
                      settings.retention);
  BestTrials best_trials(*store, logs);
  const Authenticator auth = {tokens, *store};
  DiskRoom room(layout.root, [&](JobId job) {
    collector.Hurry();
    engine->Post(
        [job](Cluster& cluster) { cluster.nodes().StopWaitingForRoom(job); });
  });
  UserBuckets buckets(files, *access_store);
  const JobStorage jobs = {*store, *catalog, *access_store, uploads, files,
                           saves,  logs,     best_trials,   room,    buckets};
  const SubmitRules rules = {settings.quota, !settings.notify.smtp.empty(),
                             settings.notify.hosts};
  TrialWatcher trials(*store, logs, *engine);
  LogIntake intake(auth, running_jobs, logs, room, followers.of_logs, trials);
  Tunnels tunnels(auth, *store, *engine, hub);
  ASSIGN_OR_RETURN(std::unique_ptr<WebServer> web,
                   WebServer::Bind(settings.web, settings.listen.address,
                                   settings.listen.tls_certificate,
                                   settings.listen.tls_key));
  v1::GetWebAddressResponse page = web->address();
  // A client with several addresses cannot tell which of them has answered.
  if (!settings.heads.empty())
    page.set_url(PageUrl(page, settings.hosts.front()));
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(MakeAccessService(auth, *access_store, *engine, audit,
                                       public_address, hub, buckets));
  services.push_back(MakeAgentService(auth, jobs, *engine, hub, intake, tunnels,
                                      running_jobs));
  services.push_back(MakeBlobService(auth, jobs));
  services.push_back(MakeClusterService(auth, jobs, *engine, public_address,
                                        hub, counters, collector, layout));
  services.push_back(MakeDataService(auth, jobs, *engine));
  services.push_back(MakeExperimentService(auth, jobs));
  services.push_back(
      MakeJobService(auth, jobs, *engine, rules, followers, hub));
  services.push_back(MakeNodeService(auth, *access_store, *engine, hub));
  services.push_back(MakePoolService(auth, *access_store, *engine, hub));
  services.push_back(MakeSharingService(*access_store, *engine, hub));
  services.push_back(MakeWebService(auth, *sessions, revision, page));
  services.push_back(MakeTunnelService(tunnels));
  ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                   StartGrpcServer(settings.listen, tokens,
                                   {audit, throttle, counters}, services));
  web->Start(
      {tokens, *sessions, server->InProcessChannel({}), store->cluster_id()});
  LOG(INFO) << "Serving on " << settings.listen.address.ToString()
            << ", and the web page on port " << web->address().port()
            << ", with state in " << directory.native();
  notifier.Start(PageUrl(web->address(), settings.hosts.front()));
  RETURN_IF_ERROR(schedules.Start(jobs, *engine, rules));
  collector.StartSchedule();
  StartPrefetching(*engine, hub, revision);
  if (settings.blobs) archive.StartTending();
  if (is_mirrored)
    std::thread([&] {
      for (;; absl::SleepFor(absl::Seconds(1)))
        mirror.PushAudit().IgnoreError();
    }).detach();
  provider_runner.Start(
      *engine, *store,
      {.local_root = layout.root / kPoolsFolder,
       .admit =
           [&](const std::string& node) {
             return AdmitNode(*access_store, public_address, hub, layout, node);
           },
       .dismiss =
           [&](const std::string& node) {
             return RevokeNodeToken(*access_store, hub, node).status();
           }});
  ExitOnStopSignal([&] {
    if (storage.lease == nullptr) return;
    KillRunningScripts();
    storage.lease->Release();
  });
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
  if (const absl::Status ended = muster::scheduler::Serve(settings);
      !ended.ok())
    muster::ExitWithError(command_line.program, ended);
}
