#ifndef MUSTER_AGENT_SSH_SSH_CHANNEL_H_
#define MUSTER_AGENT_SSH_SSH_CHANNEL_H_

#include <libssh/callbacks.h>
#include <libssh/libssh.h>
#include <poll.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "agent/exec/tunnel_endpoint.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// One channel of an SSH connection, and the process or socket that it leads to.
// libssh calls back into it, so it never moves.
class SshChannel {
 public:
  // What the client has asked for ahead of a session's command.
  struct Wishes {
    std::optional<winsize> terminal;
    std::string terminal_type;
    bool agent = false;
  };

  // Takes the handle. Sets `has_news` whenever the client has said something.
  SshChannel(ssh_channel handle, bool& has_news);
  SshChannel(const SshChannel&) = delete;
  SshChannel& operator=(const SshChannel&) = delete;
  ~SshChannel();

  ssh_channel handle() const { return handle_; }
  const Wishes& wishes() const { return wishes_; }
  bool is_joined() const { return ends_.has_value(); }
  // The pid is 0 for a socket.
  void Join(TunnelEndpoint ends, pid_t pid);
  void Reaped(pid_t pid, int wait_status);

  void Watch(std::vector<pollfd>& watched) const;
  // Passes on what it can without waiting for the process. Returns false once
  // the channel is over.
  bool Pump();

 private:
  // Returns how many of the bytes the process took.
  size_t Deliver(const char* bytes, size_t count);
  void PassInput();
  void PassOutput(UniqueFd& stream, bool is_error);

  ssh_channel handle_;
  bool& has_news_;
  ssh_channel_callbacks_struct callbacks_ = {};
  Wishes wishes_;
  std::optional<TunnelEndpoint> ends_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  // Input that the process has yet to take comes from `input_`, and then from
  // libssh's buffer, which holds the client back.
  std::string input_;
  bool has_buffered_input_ = false;
  bool is_input_over_ = false;
  bool is_output_over_ = false;
  bool is_closed_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SSH_SSH_CHANNEL_H_
