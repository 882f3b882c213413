#include "cli/slurm/inheritance.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "absl/strings/match.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace muster::slurm {
namespace {

constexpr std::pair<std::string_view, int> kResources[] = {
    {"AS", RLIMIT_AS},         {"CORE", RLIMIT_CORE},
    {"CPU", RLIMIT_CPU},       {"DATA", RLIMIT_DATA},
    {"FSIZE", RLIMIT_FSIZE},   {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NOFILE", RLIMIT_NOFILE}, {"NPROC", RLIMIT_NPROC},
    {"RSS", RLIMIT_RSS},       {"STACK", RLIMIT_STACK}};

std::vector<char*> PointersTo(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](const std::string& text) {
    return const_cast<char*>(text.c_str());
  });
  return pointers;
}

// In the child, where only system calls are safe. Returns only if it fails.
void Become(const SpawnOptions& options,
            const steps::v1::Inheritance& inheritance, char* const* argv,
            char* const* environment) {
  setsid();
  for (int number = 1; number < NSIG; ++number)
    std::ignore = std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (dup2(options.input_fd, STDIN_FILENO) < 0 ||
      dup2(options.output_fd, STDOUT_FILENO) < 0 ||
      dup2(options.error_fd, STDERR_FILENO) < 0 ||
      (!options.directory.empty() && chdir(options.directory.c_str()) != 0))
    return;
  if (inheritance.has_umask()) umask(inheritance.umask());
  for (const auto& [resource, soft] : inheritance.limits()) {
    if (rlimit limit = {}; getrlimit(resource, &limit) == 0) {
      limit.rlim_cur = std::min<rlim_t>(soft, limit.rlim_max);
      setrlimit(resource, &limit);
    }
  }
  execve(options.program.c_str(), argv, environment);
}

}  // namespace

absl::StatusOr<steps::v1::Inheritance> OwnInheritance(const Flags& flags) {
  steps::v1::Inheritance inheritance;
  inheritance.set_umask(OwnUmask());
  if (const std::string wanted = GetEnv("SLURM_UMASK"); !wanted.empty())
    inheritance.set_umask(std::strtoul(wanted.c_str(), nullptr, 8) & 0777);
  std::vector<std::string> names = flags.List("propagate");
  if (names.empty()) names = {"ALL"};
  for (const std::string& name : names) {
    bool is_known = absl::EqualsIgnoreCase(name, "NONE");
    for (const auto& [known, resource] : kResources) {
      if (!absl::EqualsIgnoreCase(name, "ALL") &&
          !absl::EqualsIgnoreCase(name, known))
        continue;
      is_known = true;
      if (rlimit limit = {}; getrlimit(resource, &limit) == 0)
        (*inheritance.mutable_limits())[resource] = limit.rlim_cur;
    }
    if (!is_known)
      return Refusal(
          "--propagate: '", Printable(name),
          "' is no limit; write ALL, NONE, or names such as STACK,NOFILE");
  }
  return inheritance;
}

// posix_spawn cannot set limits, and those of this process must stay as they
// are.
pid_t SpawnInheriting(const SpawnOptions& options,
                      const steps::v1::Inheritance& inheritance) {
  const std::vector<char*> argv = PointersTo(options.argv);
  const std::vector<char*> environment = PointersTo(*options.environment);
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  const UniqueFd failures(ends[0]);
  UniqueFd failure(ends[1]);
  const pid_t pid = fork();
  if (pid == 0) {
    Become(options, inheritance, argv.data(), environment.data());
    const int error = errno;
    std::ignore = write(failure.get(), &error, sizeof(error));
    _exit(EXIT_FAILURE);
  }
  if (pid < 0) return -1;
  failure.Close();
  int error = 0;
  if (read(failures.get(), &error, sizeof(error)) <= 0) return pid;
  waitpid(pid, nullptr, 0);
  errno = error;
  return -1;
}

}  // namespace muster::slurm
