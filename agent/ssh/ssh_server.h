#ifndef MUSTER_AGENT_SSH_SSH_SERVER_H_
#define MUSTER_AGENT_SSH_SSH_SERVER_H_

#include <libssh/callbacks.h>
#include <libssh/libssh.h>

#include <list>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/ssh/ssh_channel.h"
#include "common/base/file.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// Serves one SSH connection from inside a job. It lets anyone in, since the
// connection is a tunnel that the scheduler has allowed. What it starts has
// this process's folder and variables, which are the job's.
class SshServer {
 public:
  // Both are as in Launch.
  SshServer(std::string variable_prefix, std::vector<std::string> wrapper)
      : variable_prefix_(std::move(variable_prefix)),
        wrapper_(std::move(wrapper)) {}

  // Returns when the client has left.
  absl::Status Serve(int socket);

 private:
  absl::Status Handshake(int socket);
  // These return whether the request is granted, and have then replied.
  bool Answer(ssh_message request);
  bool OpenChannel(ssh_message request);
  bool AnswerInSession(ssh_message request, SshChannel& channel);

  // A command for the user's shell, or that shell itself.
  std::vector<std::string> ShellCommand(const char* line) const;
  bool Start(std::vector<std::string> command, SshChannel& channel);
  // The socket through which programs reach the client's ssh-agent.
  const Path& AgentSocket();
  void ForwardAgent();
  void Reap();

  const std::string variable_prefix_;
  const std::vector<std::string> wrapper_;
  ssh_session session_ = ssh_new();
  ssh_server_callbacks_struct callbacks_ = {};
  std::list<SshChannel> channels_;
  bool has_news_ = false;
  UniqueFd child_signals_;
  Path agent_socket_;
  UniqueFd agent_listener_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SSH_SSH_SERVER_H_
