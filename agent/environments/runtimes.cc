#include "agent/environments/runtimes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/environments/build.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// The image borrows the node's programs.
absl::Status RunInEmptyImage(const Path& runtime, const Path& folder) {
  const absl::Time deadline = SteadyNow() + absl::Seconds(10);
  Build build(folder, "starting a container with " + runtime.native(),
              {.interrupted = [&] { return SteadyNow() > deadline; },
               .note = [](std::string_view /*words*/) {}});
  RETURN_IF_ERROR(MakeDirectories(build.Scratch()));
  const Path sandbox = folder / "sandbox";
  for (const char* name : {"bin", "dev", "etc", "lib", "lib64", "proc", "sys",
                           "tmp", "usr", "var/tmp"})
    RETURN_IF_ERROR(MakeDirectories(sandbox / name, 0755));
  std::vector<std::string> command = {runtime,     "--silent",
                                      "exec",      "--pwd=/",
                                      "--no-home", "--no-mount=bind-paths,cwd"};
  if (geteuid() == 0) command.emplace_back("--no-privs");
  for (const char* name : {"/bin", "/lib", "/lib64", "/usr"}) {
    if (Exists(name)) command.push_back(absl::StrCat("--bind=", name));
  }
  command.insert(command.end(), {sandbox, "/bin/true"});
  const absl::Status ran = build.Run(command, {});
  // One that is only slow has not been shown to fail.
  return absl::IsCancelled(ran) ? absl::OkStatus() : ran;
}

}  // namespace

std::map<std::string, std::string> FindRuntimes(std::string_view search_path) {
  // The first program that is found for a runtime stays.
  constexpr std::pair<const char*, const char*> kCandidates[] = {
      {kImageRuntime, "apptainer"},  {kImageRuntime, "singularity"},
      {kCondaRuntime, "micromamba"}, {kCondaRuntime, "mamba"},
      {kCondaRuntime, "conda"},      {kUvRuntime, "uv"},
      {kPixiRuntime, "pixi"}};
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
  const Path folder = scratch_parent / ("muster-" + RandomHex(5));
  if (mkdir(folder.c_str(), 0700) != 0 ||
      (account && lchown(folder.c_str(), account->uid, account->gid) != 0))
    return ErrnoError("make", folder.native());
  const absl::Status tried = [&] {
    const ActingAs acting(account);
    return RunInEmptyImage(runtime, folder / "trial");
  }();
  RemoveTree(folder).IgnoreError();
  if (tried.ok()) return tried;
  const bool is_restricted =
      ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", kKiB)
          .value_or("")
          .starts_with("1");
  return absl::FailedPreconditionError(absl::StrCat(
      Printable(tried.message()),
      is_restricted ? "; AppArmor keeps user namespaces from it, so install "
                      "Apptainer's own package for Ubuntu, which has a profile"
                    : ""));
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
