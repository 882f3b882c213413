// Starting processes, and facts about this one.

#ifndef MUSTER_COMMON_BASE_PROCESS_H_
#define MUSTER_COMMON_BASE_PROCESS_H_

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster {

struct SpawnOptions {
  Path program;
  std::vector<std::string> argv;
  // NAME=value entries. Unset passes on the caller's own.
  std::optional<std::vector<std::string>> environment = std::nullopt;
  // Becomes standard output, and without `error_fd` standard error too.
  int output_fd = -1;
  int error_fd = -1;
  // Without one, standard input is empty.
  int input_fd = -1;
  // `input_fd` is a terminal, which is to control the new session.
  bool takes_terminal = false;
  // Become descriptors 3, 4 and so on.
  std::vector<int> passed_fds = {};
  Path directory = {};  // By default the caller's, as are the next two.
  std::optional<mode_t> umask = std::nullopt;
  // Soft limits by resource. They go
  // with all three streams and `environment`, and without a terminal or
  // `passed_fds`.
  std::optional<std::map<int, uint64_t>> limits = std::nullopt;
  // Otherwise it has the caller's terminal and process group.
  bool in_own_session = true;
};

// Starts a process with every signal unblocked and at
// its default. Safe beside other threads, but they see
// its `umask` meanwhile. Returns -1 and sets errno if it could
// not.
pid_t Spawn(const SpawnOptions& options);

// Waits for it, and returns its standard output. If it fails, the error is its
// last line: INVALID_ARGUMENT for the exit status 2.
absl::StatusOr<std::string> RunProgram(const Path& program,
                                       std::vector<std::string> arguments);

// Of this process. One above the hard limit becomes that.
void SetSoftLimit(int resource, uint64_t soft);

// A pidfd, which is readable once the process has exited. Invalid if there is
// none, and on kernels before 5.3.
UniqueFd OpenProcess(pid_t pid);

// Closes what this process inherited from `first_fd` on.
void CloseInheritedDescriptors(int first_fd);

// The folder of the running program, where Muster's other programs are too.
Path ProgramDirectory();

// The variable's value, or "" if it is unset.
std::string GetEnv(const char* name);

// This process's environment, with these NAME=value entries over it.
std::vector<std::string> EnvironmentWith(std::vector<std::string> variables);

// Reads it without changing it.
mode_t OwnUmask();

std::string HostName();

// `bytes` unpredictable bytes, in hex.
std::string RandomHex(size_t bytes);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_PROCESS_H_
