#include "agent/tasks/task_runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/environments/build.h"
#include "agent/saves/restore.h"
#include "agent/supervisor/control_socket.h"
#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/task_cgroups.h"
#include "agent/tasks/assignment.h"
#include "agent/tasks/gpu_meter.h"
#include "agent/tasks/job_folder.h"
#include "agent/tasks/launch_plan.h"
#include "agent/tasks/log_uplink.h"
#include "agent/tasks/ownership.h"
#include "agent/tasks/preflight.h"
#include "agent/tasks/shared_environments.h"
#include "agent/tasks/task_secrets.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/rpc/time_messages.h"

namespace muster::agent {
namespace {

// What failed is tried again this often.
constexpr int kLookIntervalMs = 500;
// A chatty job must not keep its runner busy.
constexpr int kShipPauseMs = 30;
constexpr absl::Duration kFirstRetryPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestRetryPause = absl::Seconds(2);
constexpr absl::Duration kLongestPauseAfterWork = absl::Seconds(5);
// For how long a task that was given up tries to hand in its files.
constexpr absl::Duration kLateDeliveryTimeout = absl::Hours(24);

static_assert(static_cast<int>(TaskFailure::Kind::kNodeFault) ==
              wire::FAILURE_KIND_NODE_FAULT);

void Await(const UniqueFd& socket, int16_t events, int timeout_ms) {
  pollfd watched = {socket.get(), events, 0};
  poll(&watched, 1, timeout_ms);
}

void RemoveOrWarn(const Path& folder) {
  if (const absl::Status removed = RemoveTree(folder); !removed.ok())
    LOG(WARNING) << removed.message();
}

TaskFailure OwnFailure(TaskFailure::Kind kind, std::string_view message) {
  return {.kind = kind,
          .exit_code = kExitMusterFailed,
          .message = std::string(message),
          .time = absl::Now()};
}

}  // namespace

TaskDirectory DirectoryOf(const NodeContext& node, const wire::TaskId& id) {
  return TaskDirectory(
      node.tasks_directory /
      TaskDirectory::NameOf(id.job(), id.attempt(), id.node_rank()));
}

TaskRunner::TaskRunner(const NodeContext& node,
                       const wire::Assignment& assignment, Reporter reporter)
    : node_(node),
      directory_(DirectoryOf(node, assignment.id())),
      reporter_(std::move(reporter)),
      assignment_(assignment),
      workspace_(node, assignment, directory_),
      shipper_(std::make_shared<LogShipper>(assignment, directory_)),
      saver_(node, assignment, directory_),
      goal_(assignment.goal()),
      master_port_(assignment.master_port()),
      peers_(assignment.peers()),
      time_limit_(FromMessage(assignment.spec().time_limit())) {
  *report_.mutable_id() = assignment.id();
}

absl::StatusOr<wire::Assignment> TaskRunner::FindStarted(
    const TaskDirectory& directory) {
  // In this order: a supervisor that is dead can no longer make its marker.
  if (!ConnectTo(directory.Socket()).ok() && !directory.HasStarted())
    return absl::NotFoundError("it never started");
  absl::StatusOr<wire::Assignment> assignment = ReadAssignment(directory);
  if (absl::IsDataLoss(assignment.status()) && directory.MayBeTorn())
    return absl::NotFoundError(
        "its directory is incomplete after a power failure");
  return assignment;
}

void TaskRunner::Run(bool adopted) {
  if (adopted) {
    directory_.set_owner(RecallOwner(node_, assignment_, directory_));
    SetSupervisor(ConnectTo(directory_.Socket()).value_or(UniqueFd()));
  }
  if (adopted || Start()) {
    const std::vector<std::string> gpus(assignment_.gpu_uuids().begin(),
                                        assignment_.gpu_uuids().end());
    node_.health->BeginUse(gpus);
    const Launch launch = directory_.ReadLaunch().value_or(Launch());
    secrets_ = SecretsOf(assignment_);
    saver_.SetSecrets(secrets_);
    // With the token, others on this node could read and write its outputs.
    secrets_.Add(launch.token.substr(launch.token.rfind('-') + 1));
    shipper_->SetSecrets(secrets_);
    curves_.emplace(directory_, launch, assignment_.spec().in_place_directory(),
                    adopted);
    wandb_link_.emplace(directory_.RankLog(assignment_.first_rank()));
    Follow(launch);
    saver_.Halt();
    ReadEnding(launch);
    ReclaimJobFolder(directory_);
    node_.health->EndUse(gpus);
    // If the machine is shutting down, the job must not be placed here again.
    if (report_.failure().kind() == wire::FAILURE_KIND_LOST)
      node_.health->LookAgain();
    Enter(wire::PHASE_EXITED);
    if (!launch.temporary_directory.empty())
      RemoveOrWarn(launch.temporary_directory);
    StoreResults();
  }
  Enter(wire::PHASE_FINISHED);
  if (!environment_.caches.folders.empty())
    node_.cache->RecountEnvironment(environment_.caches.folders.front());
  workspace_.ReleaseCache();

  // The exit stays on this disk until the scheduler has it on its own.
  mutex_.LockWhen(absl::Condition(&released_));
  mutex_.unlock();
  ReclaimJobFolder(directory_);
  if (has_unsaved_files_) node_.retained_files->KeepUnsaved(directory_);
  RemoveOrWarn(directory_.root());
}

void TaskRunner::Update(const wire::Assignment& assignment) {
  saver_.SetRound(assignment.save_round());
  if (assignment.goal() == wire::GOAL_STOP) saver_.Halt();
  const absl::MutexLock lock(mutex_);
  time_limit_ = FromMessage(assignment.spec().time_limit());
  if (const int64_t round = assignment.stacks_round();
      std::exchange(stacks_round_, round) != round && round != 0)
    SendMessage(supervisor_, kStallMessage);
  if (assignment.goal() <= goal_) return;
  goal_ = assignment.goal();
  master_port_ = assignment.master_port();
  peers_ = assignment.peers();
  if (goal_ == wire::GOAL_STOP) SendMessage(supervisor_, kStopMessage);
}

void TaskRunner::AskForStacks(const wire::StacksOrder& order) {
  const absl::MutexLock lock(mutex_);
  SendMessage(supervisor_, order.watch() ? kWatchMessage : kStacksMessage);
}

void TaskRunner::Release() {
  saver_.Abandon();
  const absl::MutexLock lock(mutex_);
  released_ = true;
  goal_ = wire::GOAL_STOP;
  SendMessage(supervisor_, kAbandonMessage);
}

bool TaskRunner::Start() {
  const absl::StatusOr<UnixAccount> owner = FindOwner(node_, assignment_);
  if (owner.ok()) directory_.set_owner(*owner);
  bool nodes_fault = !owner.ok();
  absl::Status status = owner.ok() ? Admit() : owner.status();
  if (status.ok()) {
    status = StageAndSpawn();
    // Files that are gone or invalid would be so on any node.
    // And an owner can bar the way to their own folders.
    nodes_fault = !absl::IsDataLoss(status) &&
                  !absl::IsInvalidArgument(status) &&
                  !(directory_.owner() && absl::IsPermissionDenied(status));
  }
  if (!status.ok() && !IsStopped())
    SetFailure(OwnFailure(nodes_fault ? TaskFailure::Kind::kNodeFault
                                      : TaskFailure::Kind::kStartFailed,
                          status.message()));
  return status.ok();
}

absl::Status TaskRunner::Admit() const {
  if (!assignment_.missing_secrets().empty())
    return absl::FailedPreconditionError(absl::StrCat(
        "its owner no longer has the secret ", assignment_.missing_secrets(0),
        "; store it with `muster secrets set`, and run the job again"));
  RETURN_IF_ERROR(CheckNodeSuits(node_, assignment_, directory_));
  return CheckHasPython(node_, assignment_, directory_);
}

absl::Status TaskRunner::StageAndSpawn() {
  const Interrupted stopped = [this] { return IsStopped(); };

  RETURN_IF_ERROR(RetryWhileUnavailable(
      [&] { return workspace_.Stage(assignment_, stopped); }, stopped));
  for (const std::string& note : workspace_.notes()) AddNote(note);
  RETURN_IF_ERROR(RetryWhileUnavailable(
      [&] {
        return FetchOwnSecrets(*node_.transfer_client, assignment_, directory_);
      },
      stopped));
  RETURN_IF_ERROR(HandOver(node_, directory_));
  RETURN_IF_ERROR(
      RetryWhileUnavailable([this] { return StageEnvironment(); }, stopped));
  RETURN_IF_ERROR(RetryWhileUnavailable(
      [&] { return RestoreFiles(node_, assignment_, directory_, stopped); },
      stopped));
  RETURN_IF_ERROR(CheckGpus(node_, assignment_));
  PortClaim claim;
  if (const int ports = PortsToClaim(assignment_); ports > 0) {
    ASSIGN_OR_RETURN(claim, ClaimFreePorts(ports));
    report_.set_first_port(claim.port);
  }
  RETURN_IF_ERROR(AwaitGang());
  RETURN_IF_ERROR(AgreeOnPorts(claim));
  return SpawnSupervisor(claim);
}

absl::Status TaskRunner::AwaitGang() {
  if (assignment_.goal() == wire::GOAL_PREPARE) Enter(wire::PHASE_READY);
  const auto decided = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return goal_ > wire::GOAL_PREPARE;
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&decided));
  if (goal_ == wire::GOAL_STOP) return absl::CancelledError();
  assignment_.set_goal(goal_);
  assignment_.set_master_port(master_port_);
  *assignment_.mutable_peers() = peers_;
  return absl::OkStatus();
}

absl::Status TaskRunner::AgreeOnPorts(PortClaim& claim) {
  // A lone node was not asked for its own.
  if (assignment_.master_port() == 0) assignment_.set_master_port(claim.port);
  int told = assignment_.master_port();
  if (const int rank = assignment_.id().node_rank();
      rank < assignment_.peers_size()) {
    wire::Peer& self = *assignment_.mutable_peers(rank);
    if (self.first_port() == 0) self.set_first_port(claim.port);
    told = self.first_port();
  }
  if (claim.holders.empty() || told == claim.port) return absl::OkStatus();
  // The peers were told the ports that an earlier agent had reserved.
  claim = {};
  ASSIGN_OR_RETURN(claim, ClaimPorts(told, PortsToClaim(assignment_)));
  return absl::OkStatus();
}

absl::Status TaskRunner::StageEnvironment() {
  BuildWatcher watcher = {
      .interrupted = [this] { return IsStopped(); },
      .note =
          [this](std::string_view words) {
            AddNote(words);
            Enter(wire::PHASE_STAGING);
          },
      .pin =
          [this](std::string_view wanted, std::string_view offer) {
            wire::PinEnvironmentRequest request;
            *request.mutable_task() = assignment_.id();
            request.set_wanted(DigestOf(wanted));
            request.set_pin(offer);
            return node_.transfer_client->PinEnvironment(request);
          },
      .hold =
          [this](const Path& folder) { workspace_.HoldEnvironment(folder); }};
  SharedEnvironments shared(node_, assignment_.id(), directory_.owner(),
                            watcher);
  watcher.fetch = std::bind_front(&SharedEnvironments::Fetch, &shared);
  watcher.on_built = std::bind_front(&SharedEnvironments::HandIn, &shared);
  ASSIGN_OR_RETURN(environment_,
                   PrepareEnvironment(node_, assignment_, directory_, watcher));
  workspace_.CountEnvironments();
  return absl::OkStatus();
}

absl::Status TaskRunner::SpawnSupervisor(const PortClaim& claim) {
  RETURN_IF_ERROR(WriteAssignment(directory_, assignment_));
  ASSIGN_OR_RETURN(
      const Launch launch,
      PlanLaunch(node_, assignment_, directory_,
                 PlaceJobFolder(node_, assignment_, directory_), environment_));
  RETURN_IF_ERROR(directory_.WriteLaunch(launch));
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(directory_.SupervisorLog(), O_WRONLY | O_CREAT));
  ASSIGN_OR_RETURN(const UniqueFd listener, ListenAt(directory_.Socket()));
  ASSIGN_OR_RETURN(UniqueFd socket, ConnectTo(directory_.Socket()));
  RETURN_IF_ERROR(
      node_.forker->StartSupervisor(directory_, log, listener, claim.holders));
  SetSupervisor(std::move(socket));
  return absl::OkStatus();
}

void TaskRunner::SetSupervisor(UniqueFd socket) {
  has_started_ = true;
  const absl::MutexLock lock(mutex_);
  supervisor_ = std::move(socket);
  if (goal_ == wire::GOAL_STOP)
    SendMessage(supervisor_, released_ ? kAbandonMessage : kStopMessage);
}

void TaskRunner::Follow(Launch launch) {
  for (const std::string& note : launch.notes) AddNote(note);
  report_.set_image_digest(launch.image_digest);
  Enter(wire::PHASE_RUNNING);
  if (!supervisor_.valid()) saver_.Halt();
  saver_.Start(launch);
  GpuMeter gpu_meter(*node_.health, AllocatedGpus(node_, assignment_));
  while (supervisor_.valid() && !ReceiveMessages(supervisor_).closed) {
    const Progress progress = directory_.ReadProgress().value_or(Progress());
    // A file that is closed from now on may have lost its writer.
    if (progress.failure) saver_.Halt();
    // Told at once, so that the other nodes' grace runs beside this one's.
    if (progress.failure && !report_.has_failure()) {
      SetFailure(*progress.failure);
      Enter(wire::PHASE_FAILING);
    }
    for (const std::string& note : progress.notes) AddNote(note);
    if (SetSilence(progress.silence)) reporter_(report_);
    gpu_meter.RecordIfDue(directory_);
    for (const std::string& note : saver_.TakeNotes()) AddNote(note);
    PassOnTimeLimit(launch);
    NoteWandbLink();
    const bool has_more_curves = curves_->ImportSome();
    if (!IsReleased()) node_.logs->Notice(shipper_);
    if (has_more_curves) continue;
    Await(supervisor_, POLLRDHUP, kShipPauseMs);
    Await(supervisor_, POLLIN, kLookIntervalMs);
  }
}

void TaskRunner::PassOnTimeLimit(Launch& launch) {
  mutex_.lock();
  const int64_t limit_ms =
      absl::ToInt64Milliseconds(absl::Ceil(time_limit_, absl::Milliseconds(1)));
  mutex_.unlock();
  if (limit_ms == launch.time_limit_ms || launch.command.empty()) return;
  const int64_t before = std::exchange(launch.time_limit_ms, limit_ms);
  // The next agent must not go back to the first limit.
  *assignment_.mutable_spec()->mutable_time_limit() =
      ToMessage(absl::Milliseconds(limit_ms));
  if (WriteAssignment(directory_, assignment_).ok() &&
      directory_.WriteLaunch(launch).ok()) {
    SendMessage(supervisor_, kTimeLimitMessage);
    if (const Path shown = directory_.root() / kTimeLimitFile;
        ReplaceFile(shown, absl::StrCat(limit_ms / 1000),
                    Durability::kSurvivesProcess)
            .ok())
      chmod(shown.c_str(), 0644);
  } else {
    launch.time_limit_ms = before;
  }
}

void TaskRunner::ReadEnding(const Launch& launch) {
  const Progress progress = directory_.ReadProgress().value_or(Progress());
  for (const std::string& note : progress.notes) AddNote(note);
  SetSilence(progress.silence);
  if (progress.failure) SetFailure(*progress.failure);
  if (directory_.MayBeTorn()) {
    SetFailure(OwnFailure(TaskFailure::Kind::kLost, "the machine restarted"));
    return;
  }
  report_.set_completed(progress.completed);
  report_.set_cpu_seconds(progress.cpu_seconds);
  report_.set_peak_memory_bytes(progress.peak_memory_bytes);
  if (progress.exited) return;

  KillMarkedProcesses(
      absl::StrCat(kTaskMarkerVariable, "=", directory_.root().native()),
      launch.mark);
  RemoveCgroups(launch);
  if (progress.failure) return;
  const std::string last_words =
      ReadFile(directory_.SupervisorLog(), 4 * kKiB).value_or("");
  SetFailure(
      OwnFailure(directory_.HasStarted() ? TaskFailure::Kind::kLost
                                         : TaskFailure::Kind::kNodeFault,
                 last_words.empty()
                     ? "its supervisor was killed"
                     : absl::StrCat("its supervisor failed: ",
                                    absl::StripAsciiWhitespace(last_words))));
}

void TaskRunner::NoteWandbLink() {
  std::string link = wandb_link_->Look();
  secrets_.Mask(link);
  if (!link.empty()) AddNote(kWandbNote + link);
}

void TaskRunner::StoreResults() {
  NoteWandbLink();
  curves_->ImportRest();
  if (const absl::Status shipped = Deliver(
          [this] { return shipper_->ShipRest(*node_.transfer_client); });
      !shipped.ok())
    report_.add_notes(absl::StrCat("the log may be incomplete: ",
                                   Printable(shipped.message())));
  const Progress progress = directory_.ReadProgress().value_or(Progress());
  if (const absl::Status saved =
          Deliver([&] { return saver_.SaveLast(progress); });
      !saved.ok() && !IsReleased())
    AddNote(absl::StrCat("its last save failed, so the one before stands: ",
                         saved.message()));
  StoreOutputs();
}

absl::Status TaskRunner::Deliver(absl::FunctionRef<absl::Status()> call,
                                 bool also_late) {
  const absl::Time start = SteadyNow();
  return RetryWhileUnavailable(
      [&] {
        absl::Status status = call();
        for (const std::string& note : saver_.TakeNotes()) AddNote(note);
        if (absl::IsUnavailable(status)) directory_.MakeDurable();
        return status;
      },
      [&] {
        return IsReleased() &&
               (!also_late || SteadyNow() - start > kLateDeliveryTimeout);
      });
}

void TaskRunner::StoreOutputs() {
  const absl::Status stored = Deliver(
      [&] {
        ASSIGN_OR_RETURN(*report_.mutable_outputs_digest(),
                         saver_.StoreOutputs());
        return absl::OkStatus();
      },
      /*also_late=*/true);
  if (stored.ok()) {
    if (report_.has_failure() || !report_.completed())
      node_.retained_files->Keep(assignment_.folder_id(), directory_,
                                 saver_.stored());
    return;
  }
  // The scheduler has them already, or no longer has the job.
  if (absl::IsFailedPrecondition(stored) && IsReleased()) return;
  has_unsaved_files_ = true;
  const std::string words =
      absl::StrCat(stored.message(), "; they are kept there for ",
                   RoundedDuration(kLifeOfUnsavedFiles), ", in ",
                   node_.retained_files->UnsavedPathOf(directory_).native());
  if (report_.has_failure()) {
    AddNote("the outputs could not be stored: " + words);
  } else {
    // A job without its results has not succeeded.
    SetFailure(OwnFailure(TaskFailure::Kind::kOutputsLost, words));
  }
}

void TaskRunner::Enter(wire::Phase phase) {
  report_.set_phase(phase);
  reporter_(report_);
}

void TaskRunner::AddNote(std::string_view words) {
  const std::string note = Printable(words);
  if (note.empty() || std::ranges::count(report_.notes(), note) > 0) return;
  report_.add_notes(note);
  if (report_.phase() >= wire::PHASE_RUNNING) reporter_(report_);
}

bool TaskRunner::SetSilence(const Silence& silence) {
  if (silence.revision <= report_.silence().revision()) return false;
  wire::Silence& out = *report_.mutable_silence();
  out.set_revision(silence.revision);
  out.set_level(static_cast<wire::Silence::Level>(silence.level));
  *out.mutable_since() = ToMessage(absl::FromUnixNanos(silence.since_ns));
  *out.mutable_longest() = ToMessage(absl::Milliseconds(silence.longest_ms));
  return true;
}

void TaskRunner::SetFailure(const TaskFailure& failure) {
  wire::Failure& out = *report_.mutable_failure();
  out.set_kind(static_cast<wire::FailureKind>(failure.kind));
  if (failure.rank) out.set_rank(*failure.rank);
  out.set_exit_code(failure.exit_code);
  out.set_message(
      Printable(failure.message));  // A message's text must be UTF-8.
  *out.mutable_time() = ToMessage(failure.time);
}

absl::Status TaskRunner::RetryWhileUnavailable(
    absl::FunctionRef<absl::Status()> call, const Interrupted& give_up) {
  for (absl::Duration pause = kFirstRetryPause; !give_up();
       pause = std::min(pause * 1.25, kLongestRetryPause)) {
    const absl::Time start = SteadyNow();
    absl::Status status = call();
    if (!absl::IsUnavailable(status)) return status;
    LOG_EVERY_N_SEC(WARNING, 60) << "Trying again: " << status.message();
    // A large transfer that keeps failing must not keep a disk full.
    absl::SleepFor(
        std::max(pause, std::min(SteadyNow() - start, kLongestPauseAfterWork)));
  }
  return absl::CancelledError();
}

bool TaskRunner::IsStopped() const {
  const absl::MutexLock lock(mutex_);
  return goal_ == wire::GOAL_STOP;
}

bool TaskRunner::IsReleased() const {
  const absl::MutexLock lock(mutex_);
  return released_;
}

}  // namespace muster::agent
