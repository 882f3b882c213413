#include "agent/environments/runtimes.h"

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/account.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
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

absl::Status TryImageRuntime(const Path& runtime, const Path& scratch_parent) {
  // Root may do what its users' jobs may not. If the runtime is root's own, it
  // can only be meant for a cluster of root's own.
  std::optional<UnixAccount> account;
  if (const absl::StatusOr<UnixAccount> nobody = FindAccount("nobody");
      geteuid() == 0 && nobody.ok()) {
    const ActingAs acting(*nobody);
    if (Exists(runtime)) account = *nobody;
  }
  const ActingAs acting(account);
  // The image is empty, and borrows the node's programs.
  const Path sandbox = scratch_parent / ("muster-" + RandomHex(5));
  for (const char* folder : {"bin", "dev", "etc", "lib", "lib64", "proc", "sys",
                             "tmp", "usr", "var/tmp"})
    RETURN_IF_ERROR(MakeDirectories(sandbox / folder, 0755));
  std::vector<std::string> arguments = {"--silent", "exec", "--no-home",
                                        "--no-mount=bind-paths,cwd", "--pwd=/"};
  for (const char* folder : {"bin", "lib", "lib64", "usr"}) {
    if (!Exists(Path("/") / folder)) continue;
    arguments.push_back(absl::StrCat("--bind=/", folder));
  }
  arguments.insert(arguments.end(), {sandbox, "/bin/true"});
  const absl::Status tried = RunProgram(runtime, arguments).status();
  RemoveTree(sandbox).IgnoreError();
  if (tried.ok()) return tried;
  const bool is_restricted =
      ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", kKiB)
          .value_or("")
          .starts_with("1");
  return absl::FailedPreconditionError(absl::StrCat(
      runtime.native(), " cannot start a container (",
      Printable(tried.message()), ")",
      is_restricted ? "; AppArmor keeps user namespaces from it, so install "
                      "Apptainer's own package for Ubuntu, which has a profile"
                    : "; it needs unprivileged user namespaces"));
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
