#include "agent/environments/runtimes.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "agent/supervisor/command_lookup.h"
#include "common/base/job_bounds.h"

namespace muster::agent {

std::map<std::string, std::string> FindRuntimes(std::string_view search_path) {
  // The first program that is found for a runtime stays.
  constexpr std::pair<const char*, const char*> kCandidates[] = {
      {kImageRuntime, "apptainer"},
      {kImageRuntime, "singularity"},
      {kCondaRuntime, "micromamba"},
      {kCondaRuntime, "mamba"},
      {kCondaRuntime, "conda"}};
  std::map<std::string, std::string> runtimes;
  for (const auto& [runtime, name] : kCandidates) {
    const absl::StatusOr<Path> program = FindCommand(name, search_path);
    if (!program.ok()) continue;
    // Links stay, since a program's name says how to talk to it.
    std::error_code error;
    runtimes.emplace(runtime,
                     std::filesystem::absolute(*program, error).native());
  }
  return runtimes;
}

}  // namespace muster::agent
