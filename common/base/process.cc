#include "common/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/account.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace muster {
namespace {

std::vector<char*> NullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings)
    pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// In the child, where only system calls are safe. Returns only if it fails.
void Become(const SpawnOptions& options, char* const* argv,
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
  for (const auto& [resource, soft] : *options.limits)
    SetSoftLimit(resource, soft);
  execve(options.program.c_str(), argv, environment);
}

// posix_spawn cannot set limits, and those of this process must stay as they
// are.
pid_t ForkWithLimits(const SpawnOptions& options) {
  const std::vector<char*> argv = NullTerminated(options.argv);
  const std::vector<char*> environment = NullTerminated(*options.environment);
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  const UniqueFd failures(ends[0]);
  UniqueFd failure(ends[1]);
  const pid_t pid = fork();
  if (pid == 0) {
    const SheddingRoot as_the_account;
    Become(options, argv.data(), environment.data());
    const int error = errno;
    std::ignore = write(failure.get(), &error, sizeof(error));
    _exit(EXIT_FAILURE);
  }
  if (pid < 0) return -1;
  failure.Close();
  int error = 0;
  // The account can stop the child, and must not hold up this process with it.
  pollfd told = {failures.get(), POLLIN, 0};
  if (poll(&told, 1, /*timeout=*/1000) <= 0 ||
      read(failures.get(), &error, sizeof(error)) <= 0)
    return pid;
  waitpid(pid, nullptr, 0);
  errno = error;
  return -1;
}

}  // namespace

pid_t Spawn(const SpawnOptions& options) {
  const mode_t own_umask = options.umask ? umask(*options.umask) : 0;
  const absl::Cleanup restore = [&] {
    if (options.umask) umask(own_umask);
  };
  if (options.limits) return ForkWithLimits(options);
  // Copies above every target, so that no dup2 overwrites a later one's source.
  const int first_unused = 3 + static_cast<int>(options.passed_fds.size());
  std::vector<UniqueFd> copies;
  for (const int fd : options.passed_fds) {
    if (!copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, first_unused)).valid())
      return -1;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, options.output_fd, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(
      &actions, options.error_fd < 0 ? options.output_fd : options.error_fd,
      STDERR_FILENO);
  // A session takes the first terminal that it opens.
  const std::string input =
      options.takes_terminal ? absl::StrCat("/proc/self/fd/", options.input_fd)
                             : "/dev/null";
  if (options.input_fd >= 0 && !options.takes_terminal) {
    posix_spawn_file_actions_adddup2(&actions, options.input_fd, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(),
                                     options.takes_terminal ? O_RDWR : O_RDONLY,
                                     0);
  }
  if (!options.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
  int target = 3;
  for (const UniqueFd& copy : copies)
    posix_spawn_file_actions_adddup2(&actions, copy.get(), target++);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // Not sigfillset: it skips glibc's own two signals, which would stay ignored.
  std::memset(&signals, 0xff, sizeof(signals));
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           (options.in_own_session ? POSIX_SPAWN_SETSID : 0) |
                               POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = -1;
  const SheddingRoot as_the_account;
  const int error = posix_spawn(
      &pid, options.program.c_str(), &actions, &attributes,
      NullTerminated(options.argv).data(),
      options.environment ? NullTerminated(*options.environment).data()
                          : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  copies.clear();
  errno = error;
  return error == 0 ? pid : -1;
}

void SetSoftLimit(int resource, uint64_t soft) {
  if (rlimit limit = {}; getrlimit(resource, &limit) == 0) {
    limit.rlim_cur = std::min<rlim_t>(soft, limit.rlim_max);
    setrlimit(resource, &limit);
  }
}

UniqueFd OpenProcess(pid_t pid) {
  // The same on every architecture, and missing from older headers.
  constexpr int kPidfdOpen = 434;
  return UniqueFd(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

void CloseInheritedDescriptors(int first_fd) {
  for (const std::string& name : NamesIn("/proc/self/fd")) {
    int fd = 0;
    if (absl::SimpleAtoi(name, &fd) && fd >= first_fd) close(fd);
  }
}

absl::StatusOr<std::string> RunProgram(const Path& program,
                                       std::vector<std::string> arguments) {
  const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
  const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
  arguments.insert(arguments.begin(), program);
  const pid_t pid = Spawn({.program = program,
                           .argv = std::move(arguments),
                           .output_fd = output.get(),
                           .error_fd = errors.get()});
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid)
    return ErrnoError("run", program.native());
  constexpr int64_t kMostBytes = 1 << 20;
  if (status == 0) return ReadAt(output.get(), 0, kMostBytes, program);
  ASSIGN_OR_RETURN(std::string words,
                   ReadAt(errors.get(), 0, kMostBytes, program));
  absl::StripAsciiWhitespace(&words);
  return absl::Status(WIFEXITED(status) && WEXITSTATUS(status) == 2
                          ? absl::StatusCode::kInvalidArgument
                          : absl::StatusCode::kFailedPrecondition,
                      words.empty() ? program.native() + " failed"
                                    : words.substr(words.rfind('\n') + 1));
}

Path ProgramDirectory() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
}

std::string GetEnv(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> EnvironmentWith(std::vector<std::string> variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view own = *entry;
    const std::string_view name = own.substr(0, own.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const std::string& variable) {
          return variable.starts_with(name);
        }))
      variables.emplace_back(own);
  }
  return variables;
}

mode_t OwnUmask() {
  const std::string status =
      ReadFile("/proc/self/status", 1 << 16).value_or("");
  constexpr std::string_view kField = "Umask:";
  const size_t at = status.find(kField);
  return at == std::string::npos
             ? 022
             : std::strtoul(&status[at + kField.size()], nullptr, 8);
}

std::string HostName() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string RandomHex(size_t bytes) {
  std::string random(bytes, '\0');
  // Requests of up to 256 bytes are never cut short, and a guessable token is
  // worse than none.
  if (getrandom(random.data(), bytes, 0) != static_cast<ssize_t>(bytes))
    std::abort();
  return absl::BytesToHexString(random);
}

}  // namespace muster
