#include "agent/ssh/ssh_channel.h"

#include <libssh/server.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "common/base/exit_codes.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr uint32_t kPieceBytes = 128 * kKiB;

SshChannel& ChannelOf(void* opaque) {
  return *static_cast<SshChannel*>(opaque);
}

winsize WindowOfSize(int rows, int columns) {
  return {static_cast<uint16_t>(rows), static_cast<uint16_t>(columns), 0, 0};
}

}  // namespace

SshChannel::SshChannel(ssh_channel handle, bool& has_news)
    : handle_(handle), has_news_(has_news) {
  ssh_callbacks_init(&callbacks_);
  callbacks_.userdata = this;
  callbacks_.channel_data_function = [](ssh_session, ssh_channel, void* data,
                                        uint32_t count, int, void* opaque) {
    SshChannel& self = ChannelOf(opaque);
    const size_t taken =
        self.input_.empty() ? self.Deliver(static_cast<char*>(data), count) : 0;
    self.has_buffered_input_ = taken < count;
    self.has_news_ |= self.has_buffered_input_;
    return static_cast<int>(taken);
  };
  callbacks_.channel_eof_function = [](ssh_session, ssh_channel, void* opaque) {
    ChannelOf(opaque).has_news_ = ChannelOf(opaque).is_input_over_ = true;
  };
  callbacks_.channel_close_function = [](ssh_session, ssh_channel,
                                         void* opaque) {
    ChannelOf(opaque).has_news_ = ChannelOf(opaque).is_closed_ = true;
  };
  callbacks_.channel_auth_agent_req_function = [](ssh_session, ssh_channel,
                                                  void* opaque) {
    ChannelOf(opaque).wishes_.agent = true;
  };
  callbacks_.channel_pty_request_function =
      [](ssh_session, ssh_channel, const char* type, int columns, int rows, int,
         int, void* opaque) {
        Wishes& wishes = ChannelOf(opaque).wishes_;
        wishes.terminal = WindowOfSize(rows, columns);
        wishes.terminal_type = type;
        return 0;
      };
  callbacks_.channel_pty_window_change_function = [](ssh_session, ssh_channel,
                                                     int columns, int rows, int,
                                                     int, void* opaque) {
    if (const SshChannel& self = ChannelOf(opaque); self.ends_)
      self.ends_->Resize(WindowOfSize(rows, columns));
    return 0;
  };
  ssh_set_channel_callbacks(handle_, &callbacks_);
}

SshChannel::~SshChannel() {
  ssh_remove_channel_callbacks(handle_, &callbacks_);
  ssh_channel_close(handle_);
  ssh_channel_free(handle_);
}

void SshChannel::Join(TunnelEndpoint ends, pid_t pid) {
  ends_ = std::move(ends);
  pid_ = pid;
  has_news_ = true;
}

void SshChannel::Reaped(pid_t pid, int wait_status) {
  if (pid != pid_ || exit_code_) return;
  exit_code_ = WIFSIGNALED(wait_status) ? kExitBySignal + WTERMSIG(wait_status)
                                        : WEXITSTATUS(wait_status);
}

void SshChannel::Watch(std::vector<pollfd>& watched) const {
  if (!ends_) return;
  if (!input_.empty()) watched.push_back({ends_->input.get(), POLLOUT, 0});
  if (ssh_channel_window_size(handle_) == 0) return;
  watched.push_back({ends_->output.get(), POLLIN, 0});
  watched.push_back({ends_->error.get(), POLLIN, 0});
}

size_t SshChannel::Deliver(const char* bytes, size_t count) {
  if (!ends_) return 0;
  const ssize_t written = write(ends_->input.get(), bytes, count);
  if (written >= 0) return written;
  return errno == EAGAIN ? 0 : count;  // Nobody will read it.
}

void SshChannel::PassInput() {
  while (!input_.empty() || has_buffered_input_) {
    if (input_.empty()) {
      std::array<char, kPieceBytes> buffer;
      const int count = ssh_channel_read_nonblocking(
          handle_, buffer.data(), buffer.size(), /*is_stderr=*/0);
      has_buffered_input_ = count > 0;
      if (count <= 0) break;
      input_.assign(buffer.data(), count);
    }
    input_.erase(0, Deliver(input_.data(), input_.size()));
    if (!input_.empty()) return;
  }
  if (is_input_over_ && ends_->input.valid() &&
      ends_->kind != TunnelEndpoint::Kind::kTerminal)
    ends_->CloseInput();
}

void SshChannel::PassOutput(UniqueFd& stream, bool is_error) {
  const uint32_t room = std::min(ssh_channel_window_size(handle_), kPieceBytes);
  if (!stream.valid() || room == 0) return;
  std::array<char, kPieceBytes> buffer;
  const ssize_t count = read(stream.get(), buffer.data(), room);
  if (count > 0) {
    (is_error ? ssh_channel_write_stderr : ssh_channel_write)(
        handle_, buffer.data(), static_cast<uint32_t>(count));
    has_news_ |= exit_code_.has_value();
    return;
  }
  // A terminal's session is over with its shell, whatever that has left
  // running.
  if (count == 0 || errno != EAGAIN ||
      (exit_code_ && ends_->kind == TunnelEndpoint::Kind::kTerminal))
    stream.Close();
}

bool SshChannel::Pump() {
  if (!ends_) return !is_closed_;
  PassInput();
  if (is_closed_) return !input_.empty();
  PassOutput(ends_->output, /*is_error=*/false);
  PassOutput(ends_->error, /*is_error=*/true);
  if (ends_->output.valid() || ends_->error.valid()) return true;
  if (!std::exchange(is_output_over_, true)) ssh_channel_send_eof(handle_);
  if (pid_ == 0) return ends_->input.valid();
  if (exit_code_) ssh_channel_request_send_exit_status(handle_, *exit_code_);
  return !exit_code_;
}

}  // namespace muster::agent
