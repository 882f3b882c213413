#include "agent/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <thread>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "agent/supervisor/control_socket.h"
#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/starter.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

using std::chrono::milliseconds;

// When the ranks have exited, what they left behind has this long to end by
// itself, as a `tee` does, and then at most this much grace.
constexpr milliseconds kLeftoverTimeout(200);
constexpr milliseconds kLeftoverGrace(2000);
// A process may fork between our look at the tree and its death.
constexpr milliseconds kKillAgainAfter(50);
// For a task that the scheduler gave up, and may be running elsewhere.
constexpr milliseconds kAbandonedGrace(2000);
// For events, where there is no inotify to tell of them.
constexpr milliseconds kLookInterval(200);
// Connections of the task that have yet to ask for a step. It must not be able
// to use up the descriptors that it takes to stop it.
constexpr size_t kMostStepRequests = 64;
constexpr off_t kSpareBytes = 65536;
// Waking for each of a flood of events would take a core. After this many in a
// row, each within the pause of the one before, they are read in batches.
constexpr int kEventsOfAFlood = 50;
constexpr milliseconds kFloodPause(2);

constexpr std::chrono::minutes kShellTimeout(1);
// Long enough to tell a rank that is slow from one that happens to be last.
constexpr milliseconds kWatchRanksFor(2500);

using Occasion = StackTaker::Order::Occasion;

Progress::Exit ExitOf(int status) {
  // A shell passes on its child's death in this form.
  const int code = WIFSIGNALED(status) ? kExitBySignal + WTERMSIG(status)
                                       : WEXITSTATUS(status);
  if (code == 0 || code == kExitToResume) return Progress::Exit::kClean;
  if (code == kExitBySignal + SIGTERM || code == kExitBySignal + SIGINT)
    return Progress::Exit::kTerminated;
  return code > kExitBySignal && code < kExitBySignal + NSIG
             ? Progress::Exit::kKilled
             : Progress::Exit::kFailed;
}

}  // namespace

Supervisor::Supervisor(TaskDirectory directory, Launch launch,
                       UniqueFd listener)
    : directory_(std::move(directory)),
      launch_(std::move(launch)),
      listener_(std::move(listener)),
      events_(directory_),
      freezer_(directory_, launch_.seen_as),
      cgroups_(launch_),
      memory_(launch_) {
  progress_.worst_exit = Progress::Exit::kClean;
}

absl::Status Supervisor::Run() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP})
    sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A shell's viewer may leave at any time.
  signals_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals_.valid() || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    return ErrnoError("watch", "the job's processes");

  // Held back for the ending, which a job that fills the disk must still get.
  if (const absl::StatusOr<UniqueFd> spare =
          Open(directory_.SpareRoom(), O_WRONLY | O_CREAT);
      spare.ok())
    posix_fallocate(spare->get(), 0, kSpareBytes);
  MarkDescendants(launch_.mark);
  absl::Status started = scratch_.Make(launch_);
  if (started.ok() && launch_.seen_as.starts_with(kJobFolders))
    started = MountJobFolder(directory_.root(), launch_.seen_as);
  if (started.ok()) started = ProtectCache(launch_);
  if (started.ok()) started = ListenForSteps();
  if (started.ok() && launch_.image_place > 0)
    started = ImageHolder::MakeLayer(directory_);
  if (started.ok()) started = Confine([this] { return StartRanks(); });
  if (!started.ok()) Fail(StartFailure(started));
  while ((Reap() || AwaitsShell()) && !GiveUpOnSurvivors()) {
    if (Clock::now() >= usage_.due())
      usage_.Read(directory_, ListDescendants(stacks_.pid()),
                  RankedProcesses());
    WatchForTrouble();
    EnforceLimits();
    Escalate();
    WaitForEvents();
    PublishNotes();
  }
  if (terminal_)
    terminal_->Finish({progress_.failure ? progress_.failure->exit_code : 0});
  // Every writer is dead, so the pipes hold all that there will be.
  for (Rank& rank : ranks_) {
    while (CopyOutput(rank)) {
    }
  }
  ReadEvents(/*exited=*/true);
  freezer_.Finish();
  PublishNotes();
  scratch_.FreeSharedMemory();
  cgroups_.reset();
  RETURN_IF_ERROR(RecordEnding());
  if (!HasAgent()) directory_.MakeDurable();
  // The agent need not wait for this process to die, which inotify makes slow.
  listener_.Close();
  agents_.clear();
  return absl::OkStatus();
}

bool Supervisor::HasAgent() {
  for (UniqueFd agent; (agent = Accept(listener_)).valid();)
    agents_.push_back(std::move(agent));
  return std::ranges::any_of(agents_, [](const UniqueFd& agent) {
    return !ReceiveMessages(agent).closed;
  });
}

absl::Status Supervisor::RecordEnding() {
  progress_.exited = true;
  usage_.AddTotals(progress_);
  progress_.completed =
      !progress_.failure && ranks_completed_.size() == launch_.processes.size();
  if (!progress_.completed && !ranks_completed_.empty() &&
      launch_.processes.size() > 1)
    progress_.notes.push_back(
        absl::StrCat(ranks_completed_.size() == 1 ? "rank " : "ranks ",
                     absl::StrJoin(ranks_completed_, ", "),
                     " exited with status 0 while others still ran"));
  unlink(directory_.SpareRoom().c_str());
  absl::Status written = directory_.WriteProgress(progress_);
  for (; absl::IsResourceExhausted(written);
       written = directory_.WriteProgress(progress_)) {
    absl::SleepFor(
        absl::Seconds(1));  // The true status is worth waiting for room.
  }
  return written;
}

absl::Status Supervisor::StartRanks() {
  RETURN_IF_ERROR(EnterTask(launch_));
  if (const absl::Status held = launch_.image_place > 0
                                    ? image_.Start(directory_, launch_)
                                    : absl::OkStatus();
      !held.ok())
    progress_.notes.push_back(
        absl::StrCat("its image is read-only here: ", held.message(),
                     ". Writing needs Apptainer 1.3, and the agent's state on "
                     "a local disk"));
  if (launch_.interactive) return absl::OkStatus();
  for (const Launch::Process& process : launch_.processes) {
    // One pipe for both streams keeps their order.
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
    UniqueFd output(ends[0]);
    const UniqueFd write_end(ends[1]);
    fcntl(output.get(), F_SETFL, O_NONBLOCK);
    ASSIGN_OR_RETURN(const pid_t pid, StartRank(launch_, process, write_end));
    AddRank(process.rank, pid, std::move(output));
  }
  return absl::OkStatus();
}

void Supervisor::AddRank(int number, pid_t pid, UniqueFd output) {
  const Path log = directory_.RankLog(number);
  ranks_.push_back({number, pid, std::move(output),
                    CappedLogWriter(log, launch_.log_limit_bytes),
                    LogTimesWriter(log, launch_.log_limit_bytes)});
}

std::vector<RankedProcess> Supervisor::RankedProcesses() {
  std::map<pid_t, int> ranks = {{stacks_.pid(), -1}, {image_.pid(), -1}};
  for (const pid_t pid : exec_processes_.Visitors()) ranks[pid] = -1;
  for (const Rank& rank : ranks_) ranks[rank.pid] = rank.number;
  return rank_finder_.List(std::move(ranks), launch_.processes.front().rank);
}

absl::Status Supervisor::Confine(absl::FunctionRef<absl::Status()> start) {
  const auto as_owner = [&] {
    const ActingAs owner(directory_.owner());
    return start();
  };
  return cgroups_->Confine([&] { return memory_.Confine(as_owner); });
}

void Supervisor::HearFrom(UniqueFd& agent) {
  Received received = ReceiveMessages(agent);
  const auto says = [&](char message) {
    return absl::StrContains(received.messages, message);
  };
  if (received.closed) agent.Close();
  if (says(kExecMessage))
    Admit(std::move(agent), std::move(received.descriptors), /*is_step=*/false);
  if (says(kTimeLimitMessage))
    time_limit_ms_ = directory_.ReadLaunch().value_or(launch_).time_limit_ms;
  if (says(kStacksMessage)) stacks_.Want({});
  if (says(kStallMessage)) stacks_.Want({Occasion::kStall});
  if (says(kWatchMessage)) stacks_.Want({.watch_for = kWatchRanksFor});
  if (!says(kStopMessage) && !says(kAbandonMessage)) return;
  Reap();  // A rank that is dead already was not stopped by us.
  BeginStop(milliseconds(launch_.grace_ms));
  if (says(kAbandonMessage)) BeginStop(kAbandonedGrace);
}

absl::Status Supervisor::ListenForSteps() {
  const Path path = directory_.StepSocket();
  const mode_t mask = umask(0177);
  absl::StatusOr<UniqueFd> listener = ListenAt(path);
  umask(mask);
  if (!listener.ok())
    return absl::ResourceExhaustedError(listener.status().message());
  step_listener_ = *std::move(listener);
  return !directory_.owner() ||
                 lchown(path.c_str(), launch_.owner.uid, launch_.owner.gid) == 0
             ? absl::OkStatus()
             : ErrnoError("hand over", path.native());
}

// The task may ask for a step, and for nothing else that an agent may.
bool Supervisor::HearFromTask(UniqueFd& connection) {
  Received received = ReceiveMessages(connection);
  if (received.messages.starts_with(kExecMessage)) {
    Admit(std::move(connection), std::move(received.descriptors),
          /*is_step=*/true);
    return true;
  }
  if (received.closed || !received.messages.empty()) connection.Close();
  return false;
}

void Supervisor::Admit(UniqueFd connection, std::vector<UniqueFd> descriptors,
                       bool is_step) {
  // A process opens its terminal, and /dev/stdout, anew. What the task sends
  // may be anyone's file, and must not become its own.
  for (const UniqueFd& descriptor : descriptors) {
    if (directory_.owner() && !is_step)
      std::ignore =
          fchown(descriptor.get(), launch_.owner.uid, launch_.owner.gid);
  }
  const bool awaited_shell = AwaitsShell();
  bool is_shell = false;
  const absl::Status started = Confine([&] {
    ASSIGN_OR_RETURN(ExecRequest request,
                     ReadExecRequest(std::move(descriptors)));
    RETURN_IF_ERROR(CheckAdmissible(request, is_step));
    is_shell = request.command.empty() && !request.ssh;
    if (is_shell) return OpenShell(connection, request);
    ASSIGN_OR_RETURN(const pid_t pid, StartExecProcess(launch_, request));
    exec_processes_.Add(pid, std::move(connection), is_step,
                        is_step && request.step->may_leave_processes);
    return absl::OkStatus();
  });
  if (started.ok()) return;
  const TaskFailure failure = StartFailure(started);
  SendExecResult(connection, {failure.exit_code, failure.message});
  if (is_shell && awaited_shell) Fail(failure);
}

absl::Status Supervisor::CheckAdmissible(const ExecRequest& request,
                                         bool is_step) const {
  if (is_step && (!request.step || request.command.empty() || request.ssh))
    return absl::InvalidArgumentError("no command was given");
  if (is_step && exec_processes_.size() >= sysconf(_SC_OPEN_MAX) / 2)
    return absl::ResourceExhaustedError(
        "this node runs as many of the job's tasks as it can; start fewer at "
        "once");
  // A script may run steps in its grace, to clean up.
  if (is_step ? first_kill_.has_value() : kill_at_ || progress_.failure)
    return absl::AbortedError("the job is being stopped");
  return absl::OkStatus();
}

absl::Status Supervisor::OpenShell(UniqueFd& connection, ExecRequest& request) {
  if (!AwaitsShell())
    return terminal_ && request.viewer
               ? terminal_->Attach(connection, request)
               : absl::AbortedError(
                     "its shell can be attached only from a terminal, and only "
                     "if it was opened in one; `muster exec` opens another");
  if (!request.viewer) {
    ASSIGN_OR_RETURN(const pid_t pid, StartExecProcess(launch_, request));
    exec_processes_.Add(pid, std::move(connection), /*is_step=*/false);
    AddRank(0, pid, UniqueFd());
    return absl::OkStatus();
  }
  ExecRequest shell = {.terminal_type = request.terminal_type};
  ASSIGN_OR_RETURN(ShellTerminal terminal,
                   ShellTerminal::Open(request.viewer->size, shell));
  ASSIGN_OR_RETURN(const pid_t pid, StartExecProcess(launch_, shell));
  exec_processes_.Add(pid, UniqueFd(), /*is_step=*/false);
  AddRank(0, pid, UniqueFd());
  return terminal_.emplace(std::move(terminal)).Attach(connection, request);
}

void Supervisor::ServeExecRequests() {
  for (const pid_t pid : exec_processes_.HangUpOnDisconnected()) {
    if (std::ranges::count(ranks_, pid, &Rank::pid) > 0)
      Fail({.kind = TaskFailure::Kind::kSignalled,
            .rank = 0,
            .exit_code = kExitBySignal + SIGHUP});
  }
  if (AwaitsShell() && Clock::now() - start_ >= kShellTimeout)
    Fail({.kind = TaskFailure::Kind::kStartFailed,
          .exit_code = kExitMusterFailed,
          .message = "nobody opened its shell within a minute"});
}

bool Supervisor::AwaitsShell() const {
  return launch_.interactive && ranks_.empty() && !kill_at_ &&
         !progress_.failure;
}

void Supervisor::WaitForEvents() {
  std::vector<pollfd> watched = {{signals_.get(), POLLIN, 0},
                                 {listener_.get(), POLLIN, 0},
                                 {events_.fd(), POLLIN, 0}};
  for (const Rank& rank : ranks_)
    watched.push_back({rank.output.get(), POLLIN, 0});
  for (const UniqueFd& agent : agents_)
    watched.push_back({agent.get(), POLLIN, 0});
  watched.push_back({step_listener_.get(), POLLIN, 0});
  for (const UniqueFd& connection : step_requests_)
    watched.push_back({connection.get(), POLLIN, 0});
  exec_processes_.Watch(watched);
  if (terminal_) terminal_->Watch(watched);
  if (events_in_a_row_ > kEventsOfAFlood && !events_pending_)
    std::this_thread::sleep_for(kFloodPause);
  const Clock::time_point began_waiting = Clock::now();
  poll(watched.data(), watched.size(), TimeoutMs());
  const bool event_at_once =
      watched[2].revents != 0 && Clock::now() - began_waiting < kFloodPause;
  events_in_a_row_ =
      event_at_once ? std::min(events_in_a_row_, kEventsOfAFlood) + 1 : 0;

  auto event = watched.begin() + 3;
  bool has_news =
      (watched[2].revents != 0 || events_pending_ || events_.fd() < 0) &&
      ReadEvents(/*exited=*/false);
  for (Rank& rank : ranks_) {
    if ((event++)->revents != 0) has_news |= CopyOutput(rank);
  }
  if (has_news) silence_.NoteOutput(Clock::now());
  for (UniqueFd& agent : agents_) {
    if ((event++)->revents != 0) HearFrom(agent);
  }
  if (event->revents != 0) step_requests_.push_back(Accept(step_listener_));
  if (step_requests_.size() > kMostStepRequests) step_requests_.front().Close();
  // One at a time, so that the limits are enforced in between.
  for (UniqueFd& connection : step_requests_) {
    if (HearFromTask(connection)) break;
  }
  ServeExecRequests();
  if (terminal_) terminal_->Pump();
  for (auto* connections : {&agents_, &step_requests_})
    std::erase_if(*connections, [](const UniqueFd& fd) { return !fd.valid(); });
  if (watched[1].revents != 0) {
    agents_.push_back(Accept(listener_));
    has_news = true;
  }
  if (watched[0].revents != 0) HandleSignals();
  if (has_news) TellAgents();
}

int Supervisor::TimeoutMs() const {
  if (events_pending_) return 0;
  const Clock::time_point now = Clock::now();
  Clock::time_point due =
      kill_at_.value_or(stop_leftovers_at_.value_or(Clock::time_point::max()));
  if (!kill_at_ && !progress_.failure && !RanksAreGone()) {
    if (time_limit_ms_ > 0)
      due = std::min(due, start_ + milliseconds(time_limit_ms_));
    if (launch_.hang_timeout_ms > 0)
      due = std::min(
          due, silence_.last_output() + milliseconds(launch_.hang_timeout_ms));
    due = std::min({due, silence_.NextChange(now), StacksDue()});
  }
  if (terminal_) due = std::min(due, terminal_->due());
  if (events_.fd() < 0) due = std::min(due, now + kLookInterval);
  if (const std::optional<milliseconds> interval = memory_.interval())
    due = std::min(due, last_memory_check_ + *interval);
  // The meter also has the wait for a shell looked at.
  due = std::min(due, usage_.due());
  return static_cast<int>(std::clamp<int64_t>(
      std::chrono::ceil<milliseconds>(due - now).count(), 0, INT_MAX));
}

bool Supervisor::ReadEvents(bool exited) {
  // So does the freezer's thread, which starts in here.
  const ActingAs owner(directory_.owner());
  const EventWatcher::News news = events_.Look(exited);
  for (const EventWatcher::Commit& commit : news.commits) {
    if (freezer_.Commit(commit, events_)) break;
  }
  if (!news.complaint.empty()) progress_.notes.push_back(news.complaint);
  events_pending_ = !news.commits.empty() && events_.HasUnreadEvents();
  return news.appended;
}

void Supervisor::PublishNotes() {
  for (std::string& note : freezer_.TakeNotes())
    progress_.notes.push_back(std::move(note));
  if (std::exchange(notes_published_, progress_.notes.size()) ==
      progress_.notes.size())
    return;
  directory_.WriteProgress(progress_)
      .IgnoreError();  // It is written again at the end.
  TellAgents();
}

void Supervisor::EnforceLimits() {
  const Clock::time_point now = Clock::now();
  if (const std::optional<milliseconds> interval = memory_.interval();
      interval && now - last_memory_check_ >= *interval)
    CheckMemory();
  if (RanksAreGone()) return;
  const auto passed = [now](Clock::time_point since, int64_t limit_ms) {
    return limit_ms > 0 && now - since >= milliseconds(limit_ms);
  };
  if (passed(start_, time_limit_ms_)) {
    Fail({.kind = TaskFailure::Kind::kTimeLimit, .exit_code = kExitTimedOut});
  } else if (passed(silence_.last_output(), launch_.hang_timeout_ms)) {
    Fail({.kind = TaskFailure::Kind::kHung, .exit_code = kExitTimedOut});
  }
}

void Supervisor::WatchForTrouble() {
  if (kill_at_ || progress_.failure || RanksAreGone()) return;
  const Clock::time_point now = Clock::now();
  if (silence_.Update(now, progress_.silence)) {
    if (progress_.silence.level >= Silence::Level::kStalled)
      stacks_.Want({Occasion::kStall});
    directory_.WriteProgress(progress_).IgnoreError();
    TellAgents();
  }
  if (now >= StacksDue()) {
    time_limit_with_stacks_ms_ = time_limit_ms_;
    stacks_.Want({Occasion::kLimit,
                  std::min(kWatchRanksFor, LeadBefore(time_limit_ms_) / 2)});
  }
  if (!stacks_.CanStart()) return;
  if (const absl::Status started =
          stacks_.Start(directory_, launch_, RankedProcesses());
      !started.ok())
    NoteLackOfStacks(started.message());
}

void Supervisor::NoteLackOfStacks(std::string_view cause) {
  if (!std::exchange(lacks_stacks_, true))
    progress_.notes.push_back(
        absl::StrCat("its stacks cannot be taken: ", cause));
}

Supervisor::Clock::time_point Supervisor::StacksDue() const {
  if (time_limit_ms_ == 0 || time_limit_ms_ == time_limit_with_stacks_ms_ ||
      launch_.interactive)
    return Clock::time_point::max();
  return start_ + milliseconds(time_limit_ms_) - LeadBefore(time_limit_ms_);
}

void Supervisor::CheckMemory() {
  std::optional<std::string> breach = memory_.Check(stacks_.pid());
  last_memory_check_ = Clock::now();
  if (!breach) return;
  Fail({.kind = TaskFailure::Kind::kOutOfMemory,
        .exit_code = kExitBySignal + SIGKILL,
        .message = *std::move(breach)});
  BeginStop(milliseconds(0));   // In a grace it would go on growing.
  scratch_.FreeSharedMemory();  // Or the kernel may take a second victim.
}

bool Supervisor::RanksAreGone() const {
  return !AwaitsShell() && std::ranges::all_of(ranks_, [](const Rank& rank) {
    return rank.pid == 0;
  });
}

void Supervisor::HandleSignals() {
  for (signalfd_siginfo signal = {};
       read(signals_.get(), &signal, sizeof(signal)) > 0;) {
    if (signal.ssi_signo == SIGCHLD) continue;
    Fail({.kind = TaskFailure::Kind::kLost,
          .exit_code = kExitMusterFailed,
          .message = absl::StrCat("its supervisor was ended by signal ",
                                  signal.ssi_signo,
                                  ", as happens when the machine shuts down")});
  }
}

bool Supervisor::Reap() {
  while (true) {
    int status = 0;
    const pid_t pid = waitpid(-1, &status, WNOHANG);
    if (pid <= 0) return pid == 0;
    if (stacks_.Reaped(pid)) {
      if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
        NoteLackOfStacks(absl::StrCat(
            "muster-stacks exited with status ", WEXITSTATUS(status),
            "; check that the job's account can run it, and that the disk has "
            "room"));
      TellAgents();
    }
    image_.Reaped(pid);
    exec_processes_.Reaped(pid, status);
    const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
    if (rank == ranks_.end()) continue;
    rank->pid = 0;
    progress_.worst_exit = std::max(progress_.worst_exit, ExitOf(status));
    // The kernel may have killed it, or a child of it, for that.
    if (!launch_.cgroup.empty() || launch_.memory_limit_bytes > 0)
      CheckMemory();
    if (WIFSIGNALED(status)) {
      Fail({.kind = TaskFailure::Kind::kSignalled,
            .rank = rank->number,
            .exit_code = kExitBySignal + WTERMSIG(status)});
    } else if (WEXITSTATUS(status) != 0) {
      Fail({.kind = TaskFailure::Kind::kExited,
            .rank = rank->number,
            .exit_code = WEXITSTATUS(status)});
    } else if (!kill_at_) {
      ranks_completed_.push_back(rank->number);
    }
  }
}

bool Supervisor::CopyOutput(Rank& rank) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(rank.output.get(), buffer.data(), buffer.size());
  if (count == 0) rank.output.Close();
  if (count <= 0) return false;
  rank.times.Note(rank.log.end(), absl::Now());
  // With a full disk the job goes on, and loses output rather than hanging.
  const absl::Status written =
      rank.log.WriteAt(rank.log.end(), std::string_view(buffer.data(), count));
  if (!written.ok() && !std::exchange(dropped_output_, true))
    progress_.notes.push_back(
        absl::StrCat("some output was lost: ", written.message()));
  return true;
}

void Supervisor::Escalate() {
  const Clock::time_point now = Clock::now();
  const bool only_leftovers = RanksAreGone();
  if (only_leftovers) image_.Release();
  if (kill_at_) {
    if (now < *kill_at_) return;
    SignalDescendants(SIGKILL);
    progress_.handles_stop = false;  // Or it has not finished doing so.
    first_kill_ = first_kill_.value_or(now);
    kill_at_ = now + kKillAgainAfter;
  } else if (progress_.failure && !only_leftovers) {
    BeginStop(milliseconds(launch_.grace_ms));
  } else if (only_leftovers) {
    if (!stop_leftovers_at_) stop_leftovers_at_ = now + kLeftoverTimeout;
    if (now >= *stop_leftovers_at_)
      BeginStop(std::min(kLeftoverGrace, milliseconds(launch_.grace_ms)));
  }
}

bool Supervisor::GiveUpOnSurvivors() {
  if (!first_kill_ || Clock::now() - *first_kill_ < kKillTimeout) return false;
  // As outsiders they still keep their GPUs from being given out.
  progress_.notes.push_back(
      absl::StrCat("SIGKILL did not end the processes ",
                   absl::StrJoin(ListDescendants(), ", "),
                   "; they are stuck in a driver or a file system, and the "
                   "node may need a restart"));
  return true;
}

void Supervisor::BeginStop(milliseconds grace) {
  if (!kill_at_) {
    progress_.handles_stop =
        std::ranges::any_of(ListDescendants(image_.pid()),
                            [](pid_t pid) { return Catches(pid, SIGTERM); });
    progress_.stop_time = std::min(progress_.stop_time, absl::Now());
    // It may serve the files that the others need in their grace.
    SignalDescendants(SIGTERM, /*except=*/image_.pid());
    exec_processes_.HangUpOnAll();
  }
  kill_at_ = std::min(kill_at_.value_or(Clock::time_point::max()),
                      Clock::now() + grace);
}

void Supervisor::Fail(TaskFailure failure) {
  // What a process does after we asked it to stop is no failure of its own.
  if (progress_.failure || kill_at_) return;
  progress_.stop_time = failure.time = absl::Now();
  progress_.failure = std::move(failure);
  directory_.WriteProgress(progress_)
      .IgnoreError();  // It is written again at the end.
  TellAgents();
}

void Supervisor::TellAgents() const {
  for (const UniqueFd& agent : agents_) SendMessage(agent, kNewsMessage);
}

}  // namespace muster::agent
