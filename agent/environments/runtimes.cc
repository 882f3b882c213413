#include "agent/environments/runtimes.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "agent/supervisor/command_lookup.h"
#include "common/base/job_bounds.h"
#include "common/base/units.h"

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

void AddTrainer(const Path& program_directory, bool has_fake_gpus,
                std::map<std::string, std::string>& runtimes) {
  const Path program = program_directory / kTrainerProgram;
  if (!Exists(program)) return;
  runtimes[kTrainerRuntime] = program;
  const absl::StatusOr<std::string> kind = ReadFile(
      program_directory.parent_path() / "share/muster/trainer-kind", kKiB);
  if (has_fake_gpus || !kind.value_or("").starts_with("cpu"))
    runtimes[kGpuTrainerRuntime] = program;
}

}  // namespace muster::agent
