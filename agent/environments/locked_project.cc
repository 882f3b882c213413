#include "agent/environments/locked_project.h"

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/cache/environment_list.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/jobs/packages.h"

namespace muster::agent {
namespace {

constexpr char kPixiPrefix[] = "project/.pixi/envs/default";
constexpr char kPixiHook[] = "project/.pixi/activate.sh";

absl::Status CheckHasLock(const Project& project, std::string_view tool) {
  if (project.Has(absl::StrCat(tool, ".lock"))) return absl::OkStatus();
  return absl::InvalidArgumentError(LackOfLock(tool));
}

}  // namespace

absl::StatusOr<PackageEnvironment> BuildUv(const Path& uv,
                                           const Project& project,
                                           const Path& store,
                                           BuildWatcher watcher) {
  RETURN_IF_ERROR(CheckHasLock(project, "uv"));
  // It leads to one of this node's Pythons, so it is of no use to other nodes.
  watcher.fetch = [](const Path&, std::string_view) { return std::nullopt; };
  watcher.on_built = [](const Path&, bool) {};
  const auto build_once = [&] {
    return project.BuildOnce(
        {store, project.InstallKey(), "building the environment of uv.lock",
         "env"},
        watcher, [&](Build& build) {
          return build.Run(
              {uv, "--directory", build.folder() / kProjectFolder, "sync",
               "--frozen", "--no-progress"},
              {"UV_PROJECT_ENVIRONMENT=" + (build.folder() / "env").native()});
        });
  };
  ASSIGN_OR_RETURN(Path folder, build_once());
  if (access((folder / "env/bin/python").c_str(), X_OK) != 0) {
    // That Python has been removed since.
    unlink((folder / kEnvironmentReceipt).c_str());
    ASSIGN_OR_RETURN(folder, build_once());
  }
  const Path prefix = folder / "env";
  return PackageEnvironment{.folder = folder,
                            .prefix = prefix,
                            .project = folder / kProjectFolder,
                            .variables = {{"VIRTUAL_ENV", prefix},
                                          {"UV_PROJECT_ENVIRONMENT", prefix},
                                          {"UV_NO_SYNC", "1"}}};
}

absl::StatusOr<PackageEnvironment> BuildPixi(const Path& pixi,
                                             const Project& project,
                                             const Path& store,
                                             const BuildWatcher& watcher) {
  RETURN_IF_ERROR(CheckHasLock(project, "pixi"));
  // The account's own settings could put the environment elsewhere.
  constexpr char kInstall[] = R"(cd "$1" &&
"$0" config set --local detached-environments false &&
"$0" install --frozen &&
"$0" shell-hook --frozen --shell bash --change-ps1 false --no-completions >"$2")";
  ASSIGN_OR_RETURN(
      const Path folder,
      project.BuildOnce({store, project.InstallKey(),
                         "building the environment of pixi.lock", kPixiPrefix},
                        watcher, [&](Build& build) {
                          return build.Run(
                              {"/bin/sh", "-c", kInstall, pixi,
                               build.folder() / kProjectFolder,
                               build.folder() / kPixiHook},
                              {"PIXI_NO_PROGRESS=true", "PYTHONNOUSERSITE=1"});
                        }));
  PackageEnvironment environment = {
      .folder = folder,
      .prefix = folder / kPixiPrefix,
      .project = folder / kProjectFolder,
      .variables = {{"PIXI_FROZEN", "true"}, {"PIXI_NO_INSTALL", "true"}}};
  ASSIGN_OR_RETURN(const std::string hook, ReadFile(folder / kPixiHook, kMiB));
  // Its first PATH is that of the agent that built it.
  bool has_seen_path = false;
  for (const std::string_view line : absl::StrSplit(hook, '\n')) {
    if (!line.starts_with("export PATH=") || std::exchange(has_seen_path, true))
      absl::StrAppend(&environment.activation, line, "\n");
  }
  return environment;
}

absl::Status LinkPixiEnvironment(const PackageEnvironment& environment,
                                 const Path& work) {
  const Path folder = work / ".pixi";
  RETURN_IF_ERROR(MakeDirectories(folder));
  // Keeps the folder out of the job's saves.
  RETURN_IF_ERROR(ReplaceFile(folder / "CACHEDIR.TAG",
                              "Signature: 8a477f597d28d172789f06886806bc55\n",
                              Durability::kSurvivesProcess));
  return symlink(environment.prefix.parent_path().c_str(),
                 (folder / "envs").c_str()) == 0 ||
                 errno == EEXIST
             ? absl::OkStatus()
             : ErrnoError("link", (folder / "envs").native());
}

}  // namespace muster::agent
