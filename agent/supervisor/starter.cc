#include "agent/supervisor/starter.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "agent/supervisor/command_lookup.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

std::string_view SearchPath(const Launch& launch) {
  const auto entry = std::ranges::find_if(
      launch.environment,
      [](const std::string& entry) { return entry.starts_with("PATH="); });
  return entry == launch.environment.end() ? ""
                                           : std::string_view(*entry).substr(5);
}

// Has the children that the calling thread starts run on these CPUs alone.
class BoundToCpus {
 public:
  explicit BoundToCpus(const std::vector<int>& cpus) {
    if (cpus.empty() || sched_getaffinity(0, sizeof(before_), &before_) != 0)
      return;
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    for (const int cpu : cpus) CPU_SET(cpu, &wanted);
    is_bound_ = sched_setaffinity(0, sizeof(wanted), &wanted) == 0;
  }
  BoundToCpus(const BoundToCpus&) = delete;
  BoundToCpus& operator=(const BoundToCpus&) = delete;
  ~BoundToCpus() {
    if (is_bound_) sched_setaffinity(0, sizeof(before_), &before_);
  }

 private:
  cpu_set_t before_ = {};
  bool is_bound_ = false;
};

bool BindReadOnly(const std::string& source, const std::string& target) {
  return mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) ==
             0 &&
         mount(nullptr, target.c_str(), nullptr,
               MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV,
               nullptr) == 0;
}

// The cache is closed to all but root, so an open folder takes its place.
absl::Status ShowOnlySharedTrees(const Launch& launch) {
  if (!TakeOwnMounts())
    return At(
        "to show a job its inputs, an agent that runs as root needs "
        "CAP_SYS_ADMIN",
        ErrnoError("make", "a mount namespace"));
  ASSIGN_OR_RETURN(const UniqueFd cache, Open(launch.read_only, O_PATH));
  if (mount("muster", launch.read_only.c_str(), "tmpfs", 0, "mode=755") != 0)
    return ErrnoError("cover", launch.read_only);
  for (const std::string& tree : launch.shared_trees) {
    const mode_t mask = umask(0);
    const absl::Status made = MakeDirectories(tree, 0755);
    umask(mask);
    RETURN_IF_ERROR(made);
    const std::string covered = absl::StrCat(
        "/proc/self/fd/", cache.get(), tree.substr(launch.read_only.size()));
    if (!BindReadOnly(covered, tree)) return ErrnoError("mount", tree);
  }
  return absl::OkStatus();
}

// `options` has the command, the streams, and any variables that come first.
// With a `program`, it starts outside the wrapper.
absl::StatusOr<pid_t> StartProcess(const Launch& launch,
                                   const Launch::Process& process,
                                   SpawnOptions options) {
  const bool is_wrapped = options.program.empty();
  // A container's commands cannot be seen from here.
  if (is_wrapped && launch.variable_prefix.empty()) {
    ASSIGN_OR_RETURN(options.program,
                     FindCommand(options.argv.front(), SearchPath(launch)));
  }
  if (is_wrapped && !launch.wrapper.empty()) {
    options.program = launch.wrapper.front();
    options.argv.insert(options.argv.begin(), launch.wrapper.begin(),
                        launch.wrapper.end());
  }
  std::vector<std::string> environment =
      options.environment.value_or(std::vector<std::string>());
  // A step names its directory, and all of its variables.
  if (!options.directory.empty() && !launch.variable_prefix.empty()) {
    *std::ranges::find(options.argv, "--pwd=" + launch.directory) =
        "--pwd=" + std::exchange(options.directory, {}).native();
  } else if (options.directory.empty()) {
    environment.insert(environment.end(), launch.environment.begin(),
                       launch.environment.end());
    environment.insert(environment.end(), process.environment.begin(),
                       process.environment.end());
  }
  for (std::string& entry : environment)
    entry.insert(0, launch.variable_prefix);
  environment.insert(environment.end(), launch.wrapper_environment.begin(),
                     launch.wrapper_environment.end());
  options.environment = std::move(environment);
  const BoundToCpus bound(process.cpus);
  if (!options.umask && launch.umask >= 0) options.umask = launch.umask;
  const pid_t pid = Spawn(options);
  if (pid >= 0) return pid;
  if (errno == EAGAIN || errno == ENOMEM)
    return absl::ResourceExhaustedError(
        ErrnoError("start", "a process").message());
  return ExplainExecError(options.argv.front(), options.program, errno);
}

}  // namespace

bool TakeOwnMounts() {
  thread_local const bool kHasOwn =
      unshare(CLONE_NEWNS) == 0 &&
      mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
  return kHasOwn;
}

absl::Status MountJobFolder(const Path& directory, const Path& seen_as) {
  mkdir(kJobFolders, 0755);
  const bool mounted =
      TakeOwnMounts() &&
      mount("muster", kJobFolders, "tmpfs", 0, "mode=755") == 0 &&
      mkdir(seen_as.c_str(), 0755) == 0 &&
      mount(directory.c_str(), seen_as.c_str(), nullptr, MS_BIND, nullptr) == 0;
  return mounted ? absl::OkStatus()
                 : absl::ResourceExhaustedError(
                       ErrnoError("mount", seen_as.native()).message());
}

absl::Status ProtectCache(const Launch& launch) {
  if (launch.shared_trees.empty()) return absl::OkStatus();
  if (launch.owner.name.empty()) {
    // Only root may, and for others the files' modes must do.
    if (TakeOwnMounts()) BindReadOnly(launch.read_only, launch.read_only);
    return absl::OkStatus();
  }
  const absl::Status shown = ShowOnlySharedTrees(launch);
  return shown.ok() ? shown : absl::ResourceExhaustedError(shown.message());
}

absl::Status EnterTask(const Launch& launch) {
  return chdir(launch.directory.c_str()) == 0
             ? absl::OkStatus()
             : absl::InternalError(
                   ErrnoError("enter", launch.directory).message());
}

absl::StatusOr<pid_t> StartRank(const Launch& launch,
                                const Launch::Process& process,
                                const UniqueFd& output) {
  return StartProcess(launch, process,
                      {.argv = launch.command, .output_fd = output.get()});
}

absl::StatusOr<pid_t> StartExecProcess(const Launch& launch,
                                       const ExecRequest& request) {
  SpawnOptions options = {
      .argv = request.command.empty() ? launch.command : request.command,
      .output_fd = request.output.get(),
      .error_fd = request.error.get(),
      .input_fd = request.input.get(),
      .takes_terminal = request.terminal_type.has_value()};
  if (request.terminal_type)
    options.environment = {{"TERM=" + *request.terminal_type}};
  if (const std::optional<ExecRequest::Step>& step = request.step) {
    options.takes_terminal = false;
    options.environment = step->environment;
    options.directory = Path(".") / step->directory;
    options.umask = step->umask;
    options.limits = step->limits;
  }
  if (request.ssh) {
    options.program = ProgramDirectory() / "muster-sshd";
    options.argv = {options.program, launch.variable_prefix};
    options.argv.insert(options.argv.end(), launch.wrapper.begin(),
                        launch.wrapper.end());
  }
  const auto process = std::ranges::find(
      launch.processes, request.rank.value_or(launch.processes.front().rank),
      &Launch::Process::rank);
  if (process == launch.processes.end())
    return absl::InvalidArgumentError("that rank is not on this node");
  return StartProcess(launch, *process, std::move(options));
}

TaskFailure StartFailure(const absl::Status& status) {
  int exit_code = kExitMusterFailed;
  if (absl::IsNotFound(status)) exit_code = kExitNoSuchCommand;
  if (absl::IsFailedPrecondition(status)) exit_code = kExitCannotExecute;
  return {.kind = absl::IsResourceExhausted(status)
                      ? TaskFailure::Kind::kNodeFault
                      : TaskFailure::Kind::kStartFailed,
          .exit_code = exit_code,
          .message = std::string(status.message())};
}

}  // namespace muster::agent
