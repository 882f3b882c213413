#include "agent/exec/relay.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "agent/supervisor/control_socket.h"
#include "common/base/exit_codes.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int kProbeIntervalMs = 1000;
// What a process left in its pipes is less. What its children go on writing is
// not waited for.
constexpr int kMostLastReads = 64;

std::string ReadSome(UniqueFd& fd) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count =
      fd.valid() ? read(fd.get(), buffer.data(), buffer.size()) : 0;
  if (count == 0 || (count < 0 && errno != EAGAIN)) fd.Close();
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace

Relay::Relay(TunnelEndpoint endpoint, Sink sink)
    : endpoint_(std::move(endpoint)),
      sink_(std::move(sink)),
      stop_(eventfd(0, EFD_CLOEXEC)) {}

void Relay::WriteInput(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        write(endpoint_.input.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
      continue;
    }
    if (errno != EAGAIN) return;
    std::array<pollfd, 2> watched = {
        {{stop_.get(), POLLIN, 0}, {endpoint_.input.get(), POLLOUT, 0}}};
    input_stuck_ = true;
    poll(watched.data(), watched.size(), -1);
    input_stuck_ = false;
    if (watched[0].revents != 0 || (watched[1].revents & POLLHUP) != 0) return;
  }
}

std::optional<ExecResult> Relay::PassOutput() {
  for (std::string from_supervisor;;) {
    std::array<pollfd, 4> watched = {{{stop_.get(), POLLIN, 0},
                                      {endpoint_.output.get(), POLLIN, 0},
                                      {endpoint_.error.get(), POLLIN, 0},
                                      {endpoint_.supervisor.get(), POLLIN, 0}}};
    // While the input is stuck, only a write tells that the stream has
    // broken.
    if (poll(watched.data(), watched.size(), kProbeIntervalMs) == 0 &&
        input_stuck_ && !sink_("", ""))
      return std::nullopt;
    if (watched[0].revents != 0) return std::nullopt;
    PassSome();
    if (endpoint_.kind == TunnelEndpoint::Kind::kPort &&
        !endpoint_.output.valid())
      return ExecResult();
    if (watched[3].revents == 0) continue;
    const Received received = ReceiveMessages(endpoint_.supervisor);
    from_supervisor += received.messages;
    if (!received.closed) continue;
    for (int reads = 0; reads < kMostLastReads && PassSome(); ++reads) {
    }
    return ParseExecResult(from_supervisor)
        .value_or(ExecResult{kExitMusterFailed,
                             "the job's processes on that node have ended"});
  }
}

void Relay::Stop() const { eventfd_write(stop_.get(), 1); }

bool Relay::PassSome() {
  std::string output = ReadSome(endpoint_.output);
  std::string error = ReadSome(endpoint_.error);
  if (output.empty() && error.empty()) return false;
  if (!sink_(std::move(output), std::move(error))) Stop();
  return true;
}

}  // namespace muster::agent
