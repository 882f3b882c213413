#include "agent/supervisor/forker.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/control_socket.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr std::string_view kForkerFlag = "--fork-for-agent";
constexpr int kForkerFd = 3;
// A request is the task's directory, with the last of its descriptors. Any that
// do not fit come first, with this.
constexpr std::string_view kMoreToCome = "+";
// Beside the length of one task's directory, for those with longer names.
constexpr size_t kRoomForName = 64;

constexpr char kTaken = 'T';

// Returns once the other end has taken it, or has died without.
bool SendRequest(const UniqueFd& socket, const Path& directory,
                 std::span<const int> descriptors) {
  for (; descriptors.size() > kMostDescriptorsSent;
       descriptors = descriptors.subspan(kMostDescriptorsSent)) {
    if (!SendMessage(socket, kMoreToCome,
                     descriptors.first(kMostDescriptorsSent)))
      return false;
  }
  if (!SendMessage(socket, directory.native(), descriptors)) return false;
  Received answer;
  while (answer.messages.empty() && !answer.closed)
    answer = ReceiveMessages(socket);
  return !answer.closed;
}

// `ps` shows it, and the agent knows a task's processes by it.
void ShowAsArgument(std::span<char*> arguments, std::string_view text) {
  const std::span room(arguments[1], arguments[2] + std::strlen(arguments[2]));
  std::ranges::fill(room, '\0');
  text.copy(room.data(), room.size());
}

}  // namespace

absl::Status Forker::StartSupervisor(const TaskDirectory& directory,
                                     const UniqueFd& log,
                                     const UniqueFd& listener,
                                     std::span<const UniqueFd> port_claims) {
  std::vector<int> descriptors = {log.get(), listener.get()};
  for (const UniqueFd& claim : port_claims) descriptors.push_back(claim.get());
  const std::scoped_lock lock(mutex_);
  if (SendRequest(socket_, directory.root(), descriptors))
    return absl::OkStatus();
  RETURN_IF_ERROR(Restart(directory));
  if (SendRequest(socket_, directory.root(), descriptors))
    return absl::OkStatus();
  socket_.Close();  // It may hold half a request.
  return absl::InternalError(
      absl::StrCat(program_.native(),
                   " ends as soon as it starts; the agent's log says why"));
}

absl::Status Forker::Restart(const TaskDirectory& directory) {
  socket_.Close();
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return ErrnoError("make", "a socket");
  socket_ = UniqueFd(ends[0]);
  const UniqueFd its_end(ends[1]);
  const std::string room(directory.root().native().size() + kRoomForName, ' ');
  const pid_t pid = Spawn({.program = program_,
                           .argv = {program_, std::string(kForkerFlag), room},
                           .output_fd = STDERR_FILENO,
                           .passed_fds = {its_end.get()}});
  if (pid < 0) return ErrnoError("start", program_.native());
  absl::Status admitted = unit_ ? unit_->Admit(pid) : absl::OkStatus();
  if (!admitted.ok()) socket_.Close();
  return admitted;
}

bool IsForkersCommandLine(std::span<char*> arguments) {
  return arguments.size() == 3 && arguments[1] == kForkerFlag;
}

std::optional<SupervisorArgs> ForkSupervisors(std::span<char*> arguments) {
  CloseInheritedDescriptors(kForkerFd + 1);
  const UniqueFd agent(kForkerFd);
  std::signal(SIGCHLD, SIG_IGN);
  for (std::vector<UniqueFd> descriptors;;) {
    Received request = ReceiveMessages(agent);
    if (request.closed) return std::nullopt;
    std::ranges::move(request.descriptors, std::back_inserter(descriptors));
    if (request.messages.empty() || request.messages == kMoreToCome) continue;
    std::vector<UniqueFd> given = std::exchange(descriptors, {});
    SendMessage(agent, kTaken);
    if (given.size() < 2) continue;
    const int log = given[0].get();
    const pid_t child = fork();
    if (child < 0)
      WriteAll(log, ErrnoError("start", "a process").message(), "the log")
          .IgnoreError();
    if (child != 0) continue;
    std::signal(SIGCHLD, SIG_DFL);
    setsid();
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    ShowAsArgument(arguments, request.messages);
    return SupervisorArgs{TaskDirectory(request.messages),
                          std::move(given[1]),
                          {std::make_move_iterator(given.begin() + 2),
                           std::make_move_iterator(given.end())}};
  }
}

}  // namespace muster::agent
