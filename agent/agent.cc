#include "agent/agent.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/cache/folder_cache.h"
#include "agent/tasks/job_folder.h"
#include "agent/tunnels/tunnel.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kReconnectPause = absl::Milliseconds(200);
// Within the unit's TimeoutStopSec.
constexpr absl::Duration kDeliveryTimeout = absl::Minutes(10);

// Whether the scheduler said no, rather than nothing.
bool IsRefusal(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
         absl::IsAlreadyExists(status) || absl::IsFailedPrecondition(status) ||
         absl::IsInvalidArgument(status);
}

}  // namespace

absl::Status Agent::Start() {
  RETURN_IF_ERROR(MakeDirectories(node_.tasks_directory));
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ListDirectory(node_.tasks_directory));
  for (const std::string& name : names)
    Adopt(TaskDirectory(node_.tasks_directory / name));
  std::thread(&FolderCache::BeginTrimming, node_.cache).detach();
  std::thread(&RetainedFiles::DeleteExpiredForever, node_.retained_files)
      .detach();
  node_.health->Start([this](const wire::Health& health) {
    const absl::MutexLock lock(mutex_);
    reconciler_.Record(health);
  });
  return absl::OkStatus();
}

void Agent::Adopt(const TaskDirectory& directory) {
  const std::string name = directory.root().filename();
  const absl::StatusOr<wire::Assignment> assignment =
      TaskRunner::FindStarted(directory);
  if (assignment.ok()) {
    LOG(INFO) << "Adopting task " << name;
    const absl::MutexLock lock(mutex_);
    reconciler_.Adopt(assignment->id());
    StartRunner(*assignment, /*adopted=*/true);
    return;
  }
  absl::Status cleared = assignment.status();
  if (absl::IsNotFound(cleared)) {
    ReclaimJobFolder(directory);
    cleared = RemoveTree(directory.root());
  }
  if (!cleared.ok())
    LOG(WARNING) << "Leaving task " << name << " alone: " << cleared.message();
}

absl::Status Agent::Serve(const Connection& connection) {
  while (true) {
    const absl::Status ending = ServeOneStream(connection);
    if (IsRefusal(ending))
      return absl::FailedPreconditionError(
          At("the scheduler refused this agent", ending).message());
    LOG_EVERY_N_SEC(WARNING, 60)
        << "No scheduler; jobs run on, and the agent keeps trying. If it "
           "lasts, check --scheduler and, for TLS, --ca-file: "
        << ending.message();
    absl::SleepFor(kReconnectPause);
  }
}

void Agent::AwaitDelivery() {
  const auto is_done = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !scheduler_listens_ ||
           std::ranges::none_of(runners_, [](const auto& entry) {
             return entry.second->HasStarted();
           });
  };
  mutex_.LockWhenWithTimeout(absl::Condition(&is_done), kDeliveryTimeout);
  mutex_.unlock();
  for (const std::string& name : NamesIn(node_.tasks_directory))
    TaskDirectory(node_.tasks_directory / name).MakeDurable();
}

absl::Status Agent::ServeOneStream(const Connection& connection) {
  const auto call = connection.NewCall(absl::InfiniteDuration());
  const auto stream =
      wire::AgentService::Stub(connection.channel()).Attach(call.get());
  wire::AttachRequest first;
  {
    const absl::MutexLock lock(mutex_);
    first = reconciler_.BeginStream();
    stream_open_ = true;
  }
  first.mutable_hello()->MergeFrom(MakeHello());

  std::thread writer([&, request = std::move(first)]() mutable {
    const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return !stream_open_ || inspection_ || reconciler_.HasUpdates();
    };
    while (stream->Write(request)) {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      if (!stream_open_) return;
      if (inspection_) {
        request.Clear();
        *request.mutable_inspection() =
            *std::exchange(inspection_, std::nullopt);
      } else {
        request = reconciler_.TakeUpdates();
      }
    }
  });
  absl::Status joined;
  for (wire::AttachResponse orders; stream->Read(&orders);) {
    if (orders.epoch() != 0 && orders.epoch() < epoch_) {
      joined = absl::UnavailableError(
          "that scheduler's lease is older than one that has led since");
      call->TryCancel();
      break;
    }
    epoch_ = std::max(epoch_, orders.epoch());
    if (AnswerAside(orders)) continue;
    if (!orders.cluster_id().empty()) {
      joined = identity_.Join(orders.cluster_id());
      if (!joined.ok()) {
        call->TryCancel();
        break;
      }
      LOG(INFO) << "Joined cluster " << orders.cluster_id() << " as "
                << node_.name;
    }
    const absl::MutexLock lock(mutex_);
    scheduler_listens_ = true;
    Perform(reconciler_.Receive(orders));
  }
  {
    const absl::MutexLock lock(mutex_);
    stream_open_ = scheduler_listens_ = false;
  }
  writer.join();
  const absl::Status finished = FromGrpc(stream->Finish());
  return joined.ok() ? finished : absl::UnavailableError(joined.message());
}

bool Agent::AnswerAside(const wire::AttachResponse& orders) {
  if (orders.has_tunnel()) {
    std::thread([this, order = orders.tunnel()] {
      ServeTunnel(tunnels_, node_, order);
    }).detach();
  } else if (orders.has_accounts()) {
    const auto& names = orders.accounts().names();
    if (node_.runs_as_owner)
      node_.health->WantAccounts({names.begin(), names.end()});
  } else if (orders.has_prefetch()) {
    prefetcher_.Want(orders.prefetch());
  } else if (orders.has_stacks()) {
    const absl::MutexLock lock(mutex_);
    if (const auto runner = runners_.find(TaskKey(orders.stacks().task()));
        runner != runners_.end())
      runner->second->AskForStacks(orders.stacks());
  } else if (orders.inspection() != 0) {
    wire::InspectionReply reply = Inspect(orders.inspection());
    const absl::MutexLock lock(mutex_);
    inspection_ = std::move(reply);
  } else {
    return false;
  }
  return true;
}

wire::InspectionReply Agent::Inspect(int64_t number) const {
  wire::InspectionReply reply;
  reply.set_number(number);
  *reply.mutable_time() = ToMessage(absl::Now());
  api::Inspection& inspection = *reply.mutable_inspection();
  inspection.set_version(MUSTER_VERSION);
  const DiskSpace disk = MeasureDisk(node_.tasks_directory);
  inspection.set_disk_bytes(disk.bytes);
  inspection.set_free_disk_bytes(disk.free_bytes);
  inspection.set_driver_version(Printable(node_.info.driver_version));
  for (const std::string& problem : node_.info.gpu_problems)
    inspection.add_gpu_problems(Printable(problem));
  inspection.set_runs_as_owner(node_.runs_as_owner);
  const Protections& can = node_.protections;
  inspection.set_fences_gpus(!can.fence_parent.empty());
  inspection.set_limits_memory(!can.memory_parent.empty());
  inspection.set_shares_cpus(!can.cpu_parent.empty());
  inspection.set_gives_shared_memory(can.own_shared_memory);
  inspection.set_binds_ranks(node_.info.locality.IsUneven());
  inspection.mutable_mig_gpus()->Assign(node_.info.mig_gpus.begin(),
                                        node_.info.mig_gpus.end());
  inspection.set_image_problem(node_.info.image_problem);
  for (const std::string& name : node_.health->MissingAccounts())
    inspection.add_missing_accounts(name);
  return reply;
}

wire::Hello Agent::MakeHello() const {
  wire::Hello hello;
  hello.set_protocol_version(wire::PROTOCOL_CURRENT);
  hello.set_node(node_.name);
  hello.set_agent_id(identity_.agent_id());
  hello.set_process_id(identity_.process_id());
  hello.set_cluster_id(identity_.cluster_id());
  hello.set_address(node_.address);
  hello.set_runs_as_owner(node_.runs_as_owner);
  if (node_.peer) *hello.mutable_peer() = *node_.peer;
  hello.set_environments_directory(
      Printable(node_.environments_directory.native()));
  hello.mutable_gpus()->Assign(node_.info.gpus.begin(), node_.info.gpus.end());
  hello.set_millicpus(node_.info.millicpus);
  hello.set_memory_bytes(node_.info.memory_bytes);
  hello.mutable_labels()->insert(node_.info.labels.begin(),
                                 node_.info.labels.end());
  for (const auto& [name, program] : node_.info.runtimes)
    hello.add_runtimes(name);
  if (node_.info.installed_gpus)
    hello.set_installed_gpus(*node_.info.installed_gpus);
  return hello;
}

void Agent::Perform(const Reconciler::Actions& actions) {
  for (const TaskKey& key : actions.release)
    runners_.extract(key).mapped()->Release();
  for (const wire::Assignment& assignment : actions.update)
    runners_.at(TaskKey(assignment.id()))->Update(assignment);
  for (const wire::Assignment& assignment : actions.start)
    StartRunner(assignment, /*adopted=*/false);
}

void Agent::StartRunner(const wire::Assignment& assignment, bool adopted) {
  const auto runner = std::make_shared<TaskRunner>(
      node_, assignment, [this](const wire::TaskReport& report) {
        const absl::MutexLock lock(mutex_);
        Perform(reconciler_.Record(report));
      });
  const TaskKey key(assignment.id());
  runners_.emplace(key, runner);
  std::thread([this, key, runner, adopted] {
    runner->Run(adopted);
    const absl::MutexLock lock(mutex_);
    Perform(reconciler_.Forget(key));
  }).detach();
}

}  // namespace muster::agent
