#include "agent/ssh/ssh_server.h"

#include <fcntl.h>
#include <libssh/server.h>
#include <pwd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/command_lookup.h"
#include "agent/supervisor/control_socket.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// The tunnel has its own protection, so these are only the cheapest that every
// client has.
constexpr char kCiphers[] = "aes128-gcm@openssh.com,aes128-ctr";
constexpr char kKeyExchanges[] =
    "curve25519-sha256,curve25519-sha256@libssh.org";

// An image may lack the account's shell. It is no login shell, since
// /etc/profile would replace the job's PATH.
constexpr char kRunShell[] =
    R"(for SHELL in "$0" /bin/bash /bin/sh; do [ -x "$SHELL" ] && break; done
export SHELL; exec "$SHELL" "$@")";

std::string ShellOfAccount() {
  const passwd* account = getpwuid(getuid());
  const std::string shell = account == nullptr ? "" : account->pw_shell;
  return shell.ends_with("/nologin") || shell.ends_with("/false") ? "" : shell;
}

// As in the archive and the conda package, or as Linux distributions have it.
absl::StatusOr<Path> FindSftpServer() {
  return FindCommand(
      "sftp-server",
      absl::StrCat((ProgramDirectory().parent_path() / "libexec").native(),
                   ":/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh"));
}

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

}  // namespace

absl::Status SshServer::Handshake(int socket) {
  ssh_key key = nullptr;
  ssh_bind server = ssh_bind_new();
  const bool reads_settings = false;
  if (ssh_pki_generate_key(SSH_KEYTYPE_ED25519, nullptr, &key) != SSH_OK)
    return absl::InternalError("cannot make a host key");
  ssh_bind_options_set(server, SSH_BIND_OPTIONS_PROCESS_CONFIG,
                       &reads_settings);
  ssh_bind_options_set(server, SSH_BIND_OPTIONS_IMPORT_KEY, key);
  ssh_bind_options_set(server, SSH_BIND_OPTIONS_CIPHERS_C_S, kCiphers);
  ssh_bind_options_set(server, SSH_BIND_OPTIONS_CIPHERS_S_C, kCiphers);
  ssh_bind_options_set(server, SSH_BIND_OPTIONS_KEY_EXCHANGE, kKeyExchanges);
  if (ssh_bind_accept_fd(server, session_, socket) != SSH_OK)
    return absl::InternalError(ssh_get_error(server));
  ssh_bind_free(server);
  // libssh calls the channels' callbacks only if the session has some too.
  ssh_callbacks_init(&callbacks_);
  ssh_set_server_callbacks(session_, &callbacks_);
  ssh_set_message_callback(
      session_,
      [](ssh_session, ssh_message request, void* opaque) {
        return static_cast<SshServer*>(opaque)->Answer(request) ? 0 : 1;
      },
      this);
  return ssh_handle_key_exchange(session_) == SSH_OK
             ? absl::OkStatus()
             : absl::InternalError(ssh_get_error(session_));
}

absl::Status SshServer::Serve(int socket) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  child_signals_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  RETURN_IF_ERROR(Handshake(socket));
  ssh_event packets = ssh_event_new();
  ssh_event_add_session(packets, session_);
  while ((ssh_get_status(session_) & (SSH_CLOSED | SSH_CLOSED_ERROR)) == 0) {
    std::vector<pollfd> watched = {{socket, POLLIN, 0},
                                   {child_signals_.get(), POLLIN, 0},
                                   {agent_listener_.get(), POLLIN, 0}};
    if ((ssh_get_status(session_) & SSH_WRITE_PENDING) != 0)
      watched[0].events |= POLLOUT;
    for (const SshChannel& channel : channels_) channel.Watch(watched);
    // libssh also reads while it writes, so news may have come at any time.
    poll(watched.data(), watched.size(),
         std::exchange(has_news_, false) ? 0 : -1);
    if (watched[0].revents != 0 && ssh_event_dopoll(packets, 0) == SSH_ERROR)
      break;
    if (watched[1].revents != 0) Reap();
    if (watched[2].revents != 0) ForwardAgent();
    for (auto channel = channels_.begin(); channel != channels_.end();)
      channel = channel->Pump() ? std::next(channel) : channels_.erase(channel);
  }
  return absl::OkStatus();
}

void SshServer::Reap() {
  for (signalfd_siginfo signal = {};
       read(child_signals_.get(), &signal, sizeof(signal)) > 0;) {
  }
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    for (SshChannel& channel : channels_) channel.Reaped(pid, status);
  }
}

bool SshServer::Answer(ssh_message request) {
  const int type = ssh_message_type(request);
  if (type == SSH_REQUEST_AUTH)
    return ssh_message_auth_reply_success(request, /*partial=*/0) == SSH_OK;
  if (type == SSH_REQUEST_CHANNEL_OPEN) return OpenChannel(request);
  if (type != SSH_REQUEST_CHANNEL) return false;
  const auto channel =
      std::ranges::find(channels_, ssh_message_channel_request_channel(request),
                        &SshChannel::handle);
  return channel != channels_.end() && AnswerInSession(request, *channel) &&
         ssh_message_channel_request_reply_success(request) == SSH_OK;
}

bool SshServer::OpenChannel(ssh_message request) {
  absl::StatusOr<TunnelEndpoint> port;
  if (ssh_message_subtype(request) == SSH_CHANNEL_DIRECT_TCPIP &&
      IsLoopback(ssh_message_channel_request_open_destination(request)))
    port = TunnelEndpoint::OpenPort(
        ssh_message_channel_request_open_destination_port(request), "");
  if (!port.ok() && ssh_message_subtype(request) != SSH_CHANNEL_SESSION)
    return false;
  ssh_channel handle = ssh_message_channel_request_open_reply_accept(request);
  if (handle == nullptr) return false;
  SshChannel& channel = channels_.emplace_back(handle, has_news_);
  if (port.ok()) channel.Join(*std::move(port), /*pid=*/0);
  return true;
}

bool SshServer::AnswerInSession(ssh_message request, SshChannel& channel) {
  switch (ssh_message_subtype(request)) {
    case SSH_CHANNEL_REQUEST_SHELL:
      return Start(ShellCommand(nullptr), channel);
    case SSH_CHANNEL_REQUEST_EXEC:
      return Start(ShellCommand(ssh_message_channel_request_command(request)),
                   channel);
    case SSH_CHANNEL_REQUEST_SUBSYSTEM: {
      // Outside any image, where the job's folders have the same paths.
      const absl::StatusOr<Path> program = FindSftpServer();
      return std::string_view(ssh_message_channel_request_subsystem(request)) ==
                 "sftp" &&
             program.ok() && Start({*program}, channel);
    }
    default:
      return false;
  }
}

std::vector<std::string> SshServer::ShellCommand(const char* line) const {
  std::vector<std::string> command = wrapper_;
  command.insert(command.end(), {"/bin/sh", "-c", kRunShell, ShellOfAccount()});
  if (line != nullptr) command.insert(command.end(), {"-c", line});
  return command;
}

bool SshServer::Start(std::vector<std::string> command, SshChannel& channel) {
  if (channel.is_joined()) return false;
  const SshChannel::Wishes& wishes = channel.wishes();
  ExecRequest streams;
  absl::StatusOr<TunnelEndpoint> ends =
      TunnelEndpoint::MakeStreams(streams, wishes.terminal);
  if (!ends.ok()) return false;
  // Copies go in fewer, larger steps.
  for (const UniqueFd* pipe : {&ends->input, &ends->output})
    fcntl(pipe->get(), F_SETPIPE_SZ, static_cast<int>(256 * kKiB));
  std::vector<std::string> variables;
  if (wishes.terminal)
    variables.push_back(variable_prefix_ + "TERM=" + wishes.terminal_type);
  if (wishes.agent)
    variables.push_back(variable_prefix_ +
                        "SSH_AUTH_SOCK=" + AgentSocket().native());
  const Path program = command.front();
  const pid_t pid = Spawn({.program = program,
                           .argv = std::move(command),
                           .environment = EnvironmentWith(std::move(variables)),
                           .output_fd = streams.output.get(),
                           .error_fd = streams.error.get(),
                           .input_fd = streams.input.get(),
                           .takes_terminal = wishes.terminal.has_value()});
  if (pid > 0) channel.Join(*std::move(ends), pid);
  return pid > 0;
}

const Path& SshServer::AgentSocket() {
  if (agent_listener_.valid()) return agent_socket_;
  // Only the job's owner can enter that folder, and it goes with the job.
  agent_socket_ = Path(GetEnv((variable_prefix_ + "MUSTER_TMPDIR").c_str())) /
                  ("ssh-agent-" + RandomHex(4));
  agent_listener_ = ListenAt(agent_socket_).value_or(UniqueFd());
  return agent_socket_;
}

void SshServer::ForwardAgent() {
  TunnelEndpoint ends = {.kind = TunnelEndpoint::Kind::kSocket,
                         .output = Accept(agent_listener_)};
  if (!ends.output.valid()) return;
  ends.input = UniqueFd(fcntl(ends.output.get(), F_DUPFD_CLOEXEC, 0));
  ssh_channel handle = ssh_channel_new(session_);
  if (ssh_channel_open_auth_agent(handle) != SSH_OK)
    return ssh_channel_free(handle);
  channels_.emplace_back(handle, has_news_).Join(std::move(ends), /*pid=*/0);
}

}  // namespace muster::agent
