// muster-supervisor: the agent starts it once, and it forks for each task. It
// is also the main process of muster-jobs.service.

#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/forker.h"
#include "agent/supervisor/jobs_unit.h"
#include "agent/supervisor/supervisor.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr std::string_view kHoldUnitFlag = "--hold-unit";

absl::Status Supervise(SupervisorArgs supervisor_args) {
  TaskDirectory& directory = supervisor_args.directory;
  ASSIGN_OR_RETURN(Launch launch, directory.ReadLaunch());
  RETURN_IF_ERROR(directory.MarkStarted());
  directory.set_owner(launch.owner);
  if (NeedsPtracer())
    launch.environment.push_back(absl::StrCat(kPtracerVariable, "=", getpid()));
  return Supervisor(std::move(directory), std::move(launch),
                    std::move(supervisor_args.listener))
      .Run();
}

int Main(std::span<char*> arguments) {
  absl::Status status;
  if (arguments.size() == 3 && arguments[1] == kHoldUnitFlag) {
    status = JobsUnit(arguments[2]).Hold();
  } else if (!IsForkersCommandLine(arguments)) {
    std::cerr << "muster-supervisor runs one task of a job. muster-agent "
                 "starts it; it is not for use by hand.\n";
    return 2;
  } else if (std::optional<SupervisorArgs> supervisor_args =
                 ForkSupervisors(arguments)) {
    status = Supervise(*std::move(supervisor_args));
  }
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace muster::agent

int main(int argc, char** argv) {
  // Nothing is buffered, and the libraries' destructors would each cost a copy
  // of a page.
  std::_Exit(muster::agent::Main({argv, static_cast<size_t>(argc)}));
}
