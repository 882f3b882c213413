// Finds the programs that provide jobs' environments.

#ifndef MUSTER_AGENT_ENVIRONMENTS_RUNTIMES_H_
#define MUSTER_AGENT_ENVIRONMENTS_RUNTIMES_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::agent {

// For NodeInfo::runtimes. `search_path` is written like PATH.
std::map<std::string, std::string> FindRuntimes(std::string_view search_path);

// Runs a program in a container, as a job would. The error has its last words.
absl::Status TryImageRuntime(const Path& runtime, const Path& scratch_parent);

// Adds the trainer in `program_directory`, for the jobs that it can run.
void AddTrainer(const Path& program_directory, bool has_fake_gpus,
                std::map<std::string, std::string>& runtimes);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_RUNTIMES_H_
