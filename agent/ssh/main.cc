// muster-sshd PREFIX [WRAPPER...]: an SSH server on the socket that is its
// standard input. A task's supervisor starts one for each connection.

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "agent/ssh/ssh_server.h"
#include "common/base/exit_codes.h"
#include "common/base/file.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  absl::Status status = absl::InvalidArgumentError(
      "Muster starts this program itself; use `muster ssh ID`");
  if (argc >= 2 && argv[1][0] != '-') {
    muster::agent::SshServer server(argv[1], {argv + 2, argv + argc});
    status = server.Serve(STDIN_FILENO);
    // Closing its channels would wait for a client that has left.
    if (status.ok()) std::_Exit(EXIT_SUCCESS);
  }
  muster::WriteAll(STDERR_FILENO,
                   absl::StrCat("muster-sshd: ", status.message(), "\n"),
                   "standard error")
      .IgnoreError();
  return muster::kExitMusterFailed;
}
