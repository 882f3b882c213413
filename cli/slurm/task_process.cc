#include "cli/slurm/task_process.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/environments/image.h"
#include "cli/slurm/flags.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/mount.h"

namespace muster::slurm {
namespace {

void BindGpus(const steps::v1::Task& task, Variables& variables) {
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "MUSTER_GPUS", "MUSTER_VISIBLE_DEVICES"}) {
    const std::vector<std::string> all =
        absl::StrSplit(variables[name], ',', absl::SkipEmpty());
    std::vector<std::string> own;
    for (int place = 0; place < std::ssize(all); ++place) {
      if (!task.binds_gpus() || std::ranges::count(task.gpus(), place) > 0)
        own.push_back(all[place]);
    }
    variables[name] = absl::StrJoin(own, ",");
  }
  if (const std::string& gpus = variables["CUDA_VISIBLE_DEVICES"];
      !gpus.empty()) {
    variables["SLURM_STEP_GPUS"] = gpus;
    variables.emplace("SLURM_GPUS_ON_NODE",
                      absl::StrCat(std::ranges::count(gpus, ',') + 1));
  }
}

Variables VariablesOnThisNode(const steps::v1::Task& task) {
  Variables variables = VariablesOf(task.environment());
  Localise(variables);
  BindGpus(task, variables);
  return variables;
}

// The first task on a node pulls the image, and the others wait for that.
absl::StatusOr<agent::Image> PullForStep(const std::string& reference) {
  const std::string runtime = GetEnv("MUSTER_IMAGE_RUNTIME");
  if (runtime.empty())
    return Refusal("--container-image: the node ", GetEnv("MUSTER_NODE"),
                   " has no working Apptainer; `muster doctor` says why");
  const agent::BuildWatcher alone = {
      .interrupted = [] { return false; },
      .note = [](std::string_view /*words*/) {},
      .pin = [](std::string_view /*wanted*/,
                std::string_view offer) { return std::string(offer); },
      .hold = [](const Path& /*folder*/) {},
      .fetch = [](const Path& /*folder*/,
                  std::string_view /*doing*/) { return std::nullopt; },
      .on_built = [](const Path& /*folder*/, bool /*is_complete*/) {}};
  return agent::PullImage(runtime, reference, GetEnv("MUSTER_IMAGE_STORE"),
                          alone);
}

absl::StatusOr<std::vector<std::string>> InContainer(
    const steps::v1::Task& task, const Variables& variables) {
  ASSIGN_OR_RETURN(const agent::Image image, PullForStep(task.image()));
  const Path directory = Absolute(Path(".") / task.directory());
  std::vector<std::string> command = {
      image.runtime,
      "--silent",
      "exec",
      "--no-eval",
      "--writable-tmpfs",
      "--pwd=" + (task.image_directory().empty() ? directory.native()
                                                 : task.image_directory())};
  if (geteuid() == 0) command.emplace_back("--no-privs");
  if (!variables.at("CUDA_VISIBLE_DEVICES").empty() &&
      !variables.contains("MUSTER_FAKE_GPUS"))
    command.emplace_back("--nv");
  const std::set<Path> own = {
      directory, GetEnv("MUSTER_TASK_DIR"), variables.at("TMPDIR"),
      Path(GetEnv("MUSTER_CHECKPOINT_DIR")).parent_path()};
  for (const Path& folder : own)
    command.push_back(agent::MountOption(folder, folder, /*read_only=*/false));
  for (const std::string& text : task.mounts()) {
    ASSIGN_OR_RETURN(const Mount mount, Mount::Parse(text));
    command.push_back(
        agent::MountOption(mount.source, mount.destination, mount.read_only));
  }
  command.push_back(image.sandbox);
  command.insert(command.end(), task.command().begin(), task.command().end());
  return command;
}

}  // namespace

absl::StatusOr<agent::ExecRequest> PlanSlurmTask(const steps::v1::Task& task) {
  Variables variables = VariablesOnThisNode(task);
  if (task.image().empty())
    return agent::PlanProcess(task, std::move(variables));
  // Packages in the account's home would come before the image's.
  variables.emplace("PYTHONNOUSERSITE", "1");
  steps::v1::Task wrapped = task;
  ASSIGN_OR_RETURN(const std::vector<std::string> command,
                   InContainer(task, variables));
  wrapped.mutable_command()->Assign(command.begin(), command.end());
  return agent::PlanProcess(wrapped, std::move(variables));
}

}  // namespace muster::slurm
