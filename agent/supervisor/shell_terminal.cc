#include "agent/supervisor/shell_terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string_view>
#include <utility>

#include "agent/supervisor/control_socket.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// More than a broken connection can have swallowed.
constexpr int64_t kHistoryBytes = 4 * kMiB;
constexpr int64_t kReplayBytes = 64 * kKiB;
// The shell's programs wait for a viewer that is this far behind, but not for
// one that reads nothing for this long, as a closed laptop does.
constexpr int64_t kMostUnsentBytes = 64 * kKiB;
constexpr std::chrono::seconds kViewerPatience(5);
constexpr char kTakenOver[] = "its shell was attached in another terminal";

// The length of the query that `text` begins with, or 0.
size_t QueryLength(std::string_view text) {
  text = text.substr(0, 32);
  if (text.starts_with("\x1b[")) {
    const size_t last = text.find_first_not_of("0123456789;?>=$", 2);
    if (last == std::string_view::npos) return 0;
    const std::string_view query = text.substr(0, last + 1);
    const bool asks = query.ends_with('n') || query.ends_with('c') ||
                      query.ends_with("$p") || query == "\x1b[?u" ||
                      (query.ends_with('q') && query[2] == '>');
    return asks ? query.size() : 0;
  }
  if (!text.starts_with("\x1b]")) return 0;
  const size_t mark = text.find_first_not_of("0123456789;", 2);
  const std::string_view rest = text.substr(std::min(mark, text.size()));
  if (rest.starts_with("?\a")) return mark + 2;
  return rest.starts_with("?\x1b\\") ? mark + 3 : 0;
}

}  // namespace

void SilenceQueries(std::string& output, size_t first) {
  for (size_t at = output.find('\x1b', first); at != std::string::npos;
       at = output.find('\x1b', at + 1))
    std::memset(&output[at], 0,
                QueryLength(std::string_view(output).substr(at)));
}

absl::StatusOr<ShellTerminal> ShellTerminal::Open(const winsize& size,
                                                  ExecRequest& shell) {
  ASSIGN_OR_RETURN(TunnelEndpoint master,
                   TunnelEndpoint::MakeStreams(shell, size));
  return ShellTerminal(std::move(master),
                       UniqueFd(fcntl(shell.input.get(), F_DUPFD_CLOEXEC, 0)));
}

absl::Status ShellTerminal::Attach(UniqueFd& connection, ExecRequest& request) {
  const ExecRequest::Viewer& viewer = *request.viewer;
  const bool returns = !viewer.id.empty() && viewer.id == viewer_id_;
  // A laptop that wakes must not take the shell from where its owner now is.
  if (!returns && viewer.received_bytes > 0)
    return absl::AbortedError(kTakenOver);
  if (viewer_)
    SendExecResult(viewer_->connection, {kExitMusterFailed, kTakenOver});
  if (!returns) viewer_start_ = PrepareReplay();
  viewer_id_ = viewer.id;
  for (const UniqueFd* stream : {&request.input, &request.output})
    fcntl(stream->get(), F_SETFL, O_NONBLOCK);
  viewer_ = {std::move(connection), std::move(request.input),
             std::move(request.output),
             viewer_start_ + std::clamp<int64_t>(viewer.received_bytes, 0,
                                                 end() - viewer_start_),
             Clock::now()};
  master_.Resize(viewer.size);
  // A program that fills the screen then draws all of it again.
  if (const pid_t group = tcgetpgrp(master_.output.get());
      group > 0 && !returns && end() > 0)
    kill(-group, SIGWINCH);
  return absl::OkStatus();
}

int64_t ShellTerminal::PrepareReplay() {
  size_t first = 0;
  if (std::ssize(history_) > kReplayBytes) {
    first = history_.size() - kReplayBytes;
    if (const size_t line = history_.find_first_of("\r\n", first);
        line != std::string::npos)
      first = line + 1;
  }
  SilenceQueries(history_, first);
  return start_ + static_cast<int64_t>(first);
}

bool ShellTerminal::WaitsForViewer() const {
  return viewer_ && end() - viewer_->sent >= kMostUnsentBytes &&
         Clock::now() < viewer_->last_progress + kViewerPatience;
}

ShellTerminal::Clock::time_point ShellTerminal::due() const {
  return WaitsForViewer() ? viewer_->last_progress + kViewerPatience
                          : Clock::time_point::max();
}

void ShellTerminal::Watch(std::vector<pollfd>& watched) const {
  if (!WaitsForViewer()) watched.push_back({master_.output.get(), POLLIN, 0});
  if (!keys_.empty()) watched.push_back({master_.input.get(), POLLOUT, 0});
  if (!viewer_) return;
  watched.push_back({viewer_->connection.get(), POLLIN, 0});
  if (keys_.empty()) watched.push_back({viewer_->input.get(), POLLIN, 0});
  if (viewer_->sent < end())
    watched.push_back({viewer_->output.get(), POLLOUT, 0});
}

void ShellTerminal::Pump() {
  if (viewer_) {
    const Received received = ReceiveMessages(viewer_->connection);
    if (winsize size = {}; received.messages.size() >= sizeof(size)) {
      std::memcpy(&size,
                  &received.messages[received.messages.size() - sizeof(size)],
                  sizeof(size));
      master_.Resize(size);
    }
    if (received.closed) viewer_.reset();
  }
  PassInput();
  if (!WaitsForViewer()) ReadOutput();
  SendOutput();
}

void ShellTerminal::PassInput() {
  if (viewer_ && viewer_->input.valid() && keys_.empty()) {
    std::array<char, 4 * kKiB> buffer;
    const ssize_t count =
        read(viewer_->input.get(), buffer.data(), buffer.size());
    if (count == 0) viewer_->input.Close();
    if (count > 0) keys_.assign(buffer.data(), count);
  }
  if (keys_.empty()) return;
  const ssize_t count = write(master_.input.get(), keys_.data(), keys_.size());
  if (count > 0 || errno != EAGAIN)
    keys_.erase(0, count > 0 ? count : keys_.size());
}

bool ShellTerminal::ReadOutput() {
  std::array<char, 16 * kKiB> buffer;
  const ssize_t count =
      read(master_.output.get(), buffer.data(), buffer.size());
  if (count <= 0) return false;
  if (viewer_ && viewer_->sent == end()) viewer_->last_progress = Clock::now();
  history_.append(buffer.data(), count);
  if (std::ssize(history_) > 2 * kHistoryBytes) {
    history_.erase(0, kHistoryBytes);
    start_ += kHistoryBytes;
  }
  return true;
}

void ShellTerminal::SendOutput() {
  if (!viewer_ || viewer_->sent == end()) return;
  if (const int64_t lost = start_ - viewer_->sent; lost > 0) {
    viewer_start_ += lost;
    viewer_->sent = start_;
  }
  const ssize_t count =
      write(viewer_->output.get(), &history_[viewer_->sent - start_],
            end() - viewer_->sent);
  if (count > 0) {
    viewer_->sent += count;
    viewer_->last_progress = Clock::now();
  } else if (errno != EAGAIN) {
    viewer_.reset();
  }
}

void ShellTerminal::Finish(const ExecResult& result) {
  for (const int64_t enough = end() + kMiB; end() < enough && ReadOutput();) {
  }
  while (viewer_ && viewer_->sent < end()) {
    pollfd room = {viewer_->output.get(), POLLOUT, 0};
    if (poll(&room, 1, std::chrono::milliseconds(kViewerPatience).count()) <= 0)
      break;
    SendOutput();
  }
  if (viewer_) SendExecResult(viewer_->connection, result);
  viewer_.reset();
}

}  // namespace muster::agent
