#include "agent/tasks/job_environment.h"

#include <unistd.h>

#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/environments/conda.h"
#include "agent/environments/locked_project.h"
#include "agent/environments/project.h"
#include "agent/environments/rdma.h"
#include "agent/supervisor/process_tree.h"
#include "agent/tasks/lent_programs.h"
#include "agent/tasks/ownership.h"
#include "agent/tasks/source_map.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/entries.h"
#include "common/jobs/mount.h"

namespace muster::agent {
namespace {

absl::StatusOr<Path> RuntimeProgram(const NodeContext& node,
                                    const std::string& runtime) {
  const auto found = node.info.runtimes.find(runtime);
  if (found == node.info.runtimes.end())
    return absl::FailedPreconditionError(
        absl::StrCat("its agent no longer finds ", runtime, " on its PATH"));
  return Path(found->second);
}

std::string SingleQuoted(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

// A shell of the system at `root`, or empty. Many activation scripts need bash.
std::string ShellOf(const Path& root, bool prefer_bash) {
  const auto has = [&](const char* shell) {
    // A link is not followed, since it may only make sense from inside.
    std::error_code error;
    return std::filesystem::exists(
        std::filesystem::symlink_status(root / shell, error));
  };
  if (prefer_bash && has("bin/bash")) return "/bin/bash";
  return has("bin/sh") ? "/bin/sh" : "";
}

void WrapInShell(const std::string& shell, std::string_view prelude,
                 Launch& launch) {
  launch.wrapper.insert(
      launch.wrapper.end(),
      {shell, "-c", absl::StrCat(prelude, R"(exec "$@")"), "muster"});
}

// The scripts get no arguments, and what they print stays out of the job's log.
std::string ActivationOf(const PackageEnvironment& packages,
                         const Launch& launch) {
  if (packages.activation.empty()) return "";
  const std::string& prefix = packages.prefix.native();
  return absl::StrCat(
      "activate() {\n",
      // The longer match wins, so an environment within the project stays.
      absl::StrReplaceAll(
          packages.activation,
          {{prefix, prefix}, {packages.project.native(), launch.directory}}),
      "}\nactivate </dev/null >/dev/null 2>&1\n");
}

absl::StatusOr<PackageEnvironment> BuildPackages(const NodeContext& node,
                                                 const api::JobSpec& spec,
                                                 const TaskDirectory& directory,
                                                 const Project& project,
                                                 const Path& store,
                                                 const BuildWatcher& watcher) {
  if (spec.uv()) {
    ASSIGN_OR_RETURN(const Path uv, RuntimeProgram(node, kUvRuntime));
    return BuildUv(uv, project, store / "uv", watcher);
  }
  if (spec.pixi()) {
    ASSIGN_OR_RETURN(const Path pixi, RuntimeProgram(node, kPixiRuntime));
    ASSIGN_OR_RETURN(PackageEnvironment built,
                     BuildPixi(pixi, project, store / "pixi", watcher));
    RETURN_IF_ERROR(LinkPixiEnvironment(built, directory.Work()));
    return built;
  }
  ASSIGN_OR_RETURN(const Path installer, RuntimeProgram(node, kCondaRuntime));
  return BuildConda(installer, spec.conda_file(), spec.conda_text(), project,
                    store / "conda", watcher);
}

// The node's folders that the job sees at their own paths, and whether each is
// read-only. A folder sorts before those within it.
std::map<Path, bool> FoldersToMount(const NodeContext& node,
                                    const wire::Assignment& assignment,
                                    const TaskDirectory& directory,
                                    const JobEnvironment& environment,
                                    const Launch& launch) {
  std::map<Path, bool> folders = {{launch.temporary_directory, false}};
  for (const auto& [name, input] : assignment.spec().inputs()) {
    if (input.node_path().empty()) {
      folders[Absolute(directory.Input(name))] = true;
    } else {
      // Where its link leads, and what its variable says.
      folders[input.node_path()] = true;
      folders[Absolute(input.node_path())] = true;
    }
  }
  if (!node.python_directory.empty()) folders[node.python_directory] = true;
  if (environment.packages) folders[environment.packages->folder] = true;
  for (const Path& cache : environment.caches.folders) folders[cache] = false;
  folders[directory.root()] = false;
  folders[launch.seen_as] = false;
  if (!assignment.spec().in_place_directory().empty())
    folders[assignment.spec().in_place_directory()] = false;
  return folders;
}

// Moves the variables that the image has a say in from `variables` into lines
// of shell, which run once the image's own are set.
std::string ContainerPrelude(const NodeContext& node,
                             const wire::Assignment& assignment,
                             std::map<std::string, std::string>& variables) {
  std::string prelude = DropImagesCaches(variables);
  if (assignment.spec().env().contains("HOME"))
    absl::StrAppend(&prelude, "export HOME=", SingleQuoted(variables["HOME"]),
                    "\n");
  if (!node.python_directory.empty() &&
      !assignment.spec().env().contains("PYTHONPATH")) {
    variables.erase("PYTHONPATH");
    absl::StrAppend(&prelude,
                    R"(export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}")",
                    SingleQuoted(node.python_directory.native()), "\n");
  }
  return prelude;
}

// Those of a Slurm script, or of mpirun.
bool StartsSteps(const api::JobSpec& spec) {
  return spec.mpi() || spec.command(0) == "muster-slurm";
}

absl::Status CheckImageSuits(const api::JobSpec& spec, const Image& image) {
  for (const std::string& text : spec.mounts()) {
    ASSIGN_OR_RETURN(const Mount mount, Mount::Parse(text));
    if (!Exists(mount.source))
      return absl::InvalidArgumentError(absl::StrCat(
          "the node has no ", mount.source,
          " to mount, or the job's account may not see it; make it there, or "
          "keep to nodes that have it with --node-label"));
  }
  if (StartsSteps(spec) &&
      ShellOf(image.sandbox, /*prefer_bash=*/false).empty())
    return absl::InvalidArgumentError(
        absl::StrCat("the image ", spec.image(),
                     " has no /bin/sh, which MPI jobs and Slurm scripts need; "
                     "use one that has"));
  return absl::OkStatus();
}

void LendRdmaLibraries(Launch& launch) {
  const std::vector<Path> libraries = FindRdmaLibraries("/");
  // The runtime puts this folder on the container's LD_LIBRARY_PATH.
  for (const Path& library : libraries)
    launch.wrapper.push_back(MountOption(
        library, "/.singularity.d/libs" / library.filename(), true));
  if (!libraries.empty() && Exists(kVerbsSettings))
    launch.wrapper.push_back(MountOption(kVerbsSettings, kVerbsSettings, true));
  launch.notes.emplace_back(
      libraries.empty()
          ? "neither the image nor the node has libibverbs, so NCCL uses "
            "sockets and not the node's RDMA devices; install rdma-core"
          : "the image has no libibverbs, so it gets the node's. If "
            "NCCL_DEBUG=INFO still shows NET/Socket, install rdma-core in it");
}

absl::Status EnterImage(const NodeContext& node,
                        const wire::Assignment& assignment,
                        const TaskDirectory& directory,
                        const JobEnvironment& environment, const Image& image,
                        std::map<std::string, std::string>& variables,
                        Launch& launch) {
  // Without --no-eval, the runtime would expand `$(...)` in the variables.
  launch.wrapper = {image.runtime.native(), "--silent", "exec", "--no-eval",
                    "--pwd=" + launch.directory};
  // Root could otherwise mount its inputs anew, and write to them.
  if (geteuid() == 0 && !directory.owner())
    launch.wrapper.emplace_back("--no-privs");
  if (assignment.gpu_uuids_size() > 0 &&
      !variables.contains("MUSTER_FAKE_GPUS"))
    launch.wrapper.emplace_back("--nv");
  for (const auto& [folder, read_only] :
       FoldersToMount(node, assignment, directory, environment, launch))
    launch.wrapper.push_back(MountOption(folder, folder, read_only));
  for (const std::string& text : assignment.spec().mounts()) {
    const Mount mount = Mount::Parse(text).value_or(Mount());
    launch.wrapper.push_back(
        MountOption(mount.source, mount.destination, mount.read_only));
  }
  if (StartsSteps(assignment.spec())) {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> mounts,
        LendPrograms(node.program_directory, directory.root() / "programs"));
    launch.wrapper.insert(launch.wrapper.end(), mounts.begin(), mounts.end());
    variables["APPEND_PATH"] = Path(kPrefixInImage) / "bin";
  }
  if (assignment.num_nodes() > 1 && LacksRdmaLibraries("/", image.sandbox))
    LendRdmaLibraries(launch);
  launch.image_place = static_cast<int>(launch.wrapper.size());
  launch.wrapper.push_back(image.sandbox.native());
  // The shell also gives a missing command its usual status, 127.
  if (const std::string shell =
          ShellOf(image.sandbox, environment.packages.has_value());
      !shell.empty()) {
    WrapInShell(shell,
                absl::StrCat(ContainerPrelude(node, assignment, variables),
                             environment.packages
                                 ? ActivationOf(*environment.packages, launch)
                                 : ""),
                launch);
  }

  launch.image_digest = image.digest;
  const std::string stem = VariableStem(image.runtime);
  launch.variable_prefix = stem + "ENV_";
  launch.wrapper_environment = {
      "PATH=" + GetEnv("PATH"), "HOME=" + AccountOf(node, directory).home,
      absl::StrCat(kTaskMarkerVariable, "=", directory.root().native())};
  for (const auto& [name, value] : assignment.spec().env()) {
    if (name.starts_with(stem + "_"))
      launch.wrapper_environment.push_back(absl::StrCat(name, "=", value));
  }
  variables.erase("HOME");  // The runtime sets it, and takes no other.
  if (!assignment.spec().env().contains("PATH")) variables.erase("PATH");
  if (environment.packages && !variables.contains("PATH"))
    variables["PREPEND_PATH"] = environment.packages->prefix / "bin";
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobEnvironment> PrepareEnvironment(
    const NodeContext& node, const wire::Assignment& assignment,
    const TaskDirectory& directory, const BuildWatcher& watcher) {
  const api::JobSpec& spec = assignment.spec();
  const bool has_packages =
      spec.uv() || spec.pixi() || !spec.conda_text().empty();
  api::Manifest code;
  if (has_packages && !spec.code_digest().empty()) {
    ASSIGN_OR_RETURN(code,
                     node.cache->blobs().ReadManifest(spec.code_digest()));
  }
  ASSIGN_OR_RETURN(const Path store, EnvironmentsOf(node, directory));
  const ActingAs owner(directory.owner());
  JobEnvironment environment = {
      .caches = PrepareToolCaches(store, AccountOf(node, directory), watcher)};
  if (!spec.image().empty()) {
    ASSIGN_OR_RETURN(const Path runtime, RuntimeProgram(node, kImageRuntime));
    ASSIGN_OR_RETURN(environment.image, PullImage(runtime, spec.image(),
                                                  store / "images", watcher));
    RETURN_IF_ERROR(CheckImageSuits(spec, *environment.image));
  }
  if (has_packages) {
    ASSIGN_OR_RETURN(environment.packages,
                     BuildPackages(node, spec, directory,
                                   Project(directory.Work(), ToEntries(code)),
                                   store, watcher));
  }
  return environment;
}

absl::Status EnterEnvironment(const NodeContext& node,
                              const wire::Assignment& assignment,
                              const TaskDirectory& directory,
                              const JobEnvironment& environment,
                              std::map<std::string, std::string>& variables,
                              Launch& launch) {
  variables.insert(environment.caches.variables.begin(),
                   environment.caches.variables.end());
  // For steps with images of their own.
  if (const auto runtime = node.info.runtimes.find(kImageRuntime);
      runtime != node.info.runtimes.end() && StartsSteps(assignment.spec()) &&
      !environment.image && !environment.caches.folders.empty())
    variables.insert({{"MUSTER_IMAGE_RUNTIME", runtime->second},
                      {"MUSTER_IMAGE_STORE",
                       environment.caches.folders.front() / "images"}});
  if (!environment.image && !environment.packages) return absl::OkStatus();
  // Packages in the account's home would come before the job's own.
  variables.emplace("PYTHONNOUSERSITE", "1");
  if (const std::optional<PackageEnvironment>& packages =
          environment.packages) {
    variables.insert(packages->variables.begin(), packages->variables.end());
    variables["MUSTER_ENVIRONMENT_BIN"] = packages->prefix / "bin";
    variables["PATH"] =
        absl::StrCat(packages->prefix.native(), "/bin:", variables["PATH"]);
    if (!packages->project.empty())
      AddSourceFolder(Absolute(packages->project), launch.directory, variables);
  }
  if (environment.image)
    return EnterImage(node, assignment, directory, environment,
                      *environment.image, variables, launch);
  if (!environment.packages->activation.empty())
    WrapInShell(ShellOf("/", /*prefer_bash=*/true),
                ActivationOf(*environment.packages, launch), launch);
  return absl::OkStatus();
}

}  // namespace muster::agent
