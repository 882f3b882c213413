// muster-supervisor TASK_DIRECTORY PORT_CLAIMS: started by the agent, once for
// each task.

#include <fcntl.h>

#include <iostream>

#include "absl/strings/numbers.h"
#include "agent/supervisor/control_socket.h"
#include "agent/supervisor/supervisor.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

absl::Status Supervise(TaskDirectory directory, int port_claims) {
  CloseInheritedDescriptors(kPortClaimFd + port_claims);
  for (int fd = kListenerFd; fd < kPortClaimFd + port_claims; ++fd)
    fcntl(fd, F_SETFD, FD_CLOEXEC);
  ASSIGN_OR_RETURN(Launch launch, directory.ReadLaunch());
  RETURN_IF_ERROR(directory.MarkStarted());
  directory.set_owner(launch.owner);
  return Supervisor(std::move(directory), std::move(launch),
                    UniqueFd(kListenerFd))
      .Run();
}

}  // namespace
}  // namespace muster::agent

int main(int argc, char** argv) {
  int port_claims = 0;
  if (argc != 3 || argv[1][0] != '/' ||
      !absl::SimpleAtoi(argv[2], &port_claims)) {
    std::cerr << "muster-supervisor runs one task of a job. muster-agent "
                 "starts it; it is not for use by hand.\n";
    return 2;
  }
  const absl::Status status = muster::agent::Supervise(
      muster::agent::TaskDirectory(argv[1]), port_claims);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
