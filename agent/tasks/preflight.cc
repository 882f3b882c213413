#include "agent/tasks/preflight.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "agent/tasks/assignment.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/jobs/packages.h"

namespace muster::agent {

std::vector<api::Gpu> AllocatedGpus(const NodeContext& node,
                                    const wire::Assignment& assignment) {
  std::vector<api::Gpu> gpus = node.info.gpus;
  std::erase_if(gpus, [&](const api::Gpu& gpu) {
    return std::ranges::count(assignment.gpu_uuids(), gpu.uuid()) == 0;
  });
  return gpus;
}

absl::Status CheckGpus(const NodeContext& node,
                       const wire::Assignment& assignment) {
  if (std::ssize(AllocatedGpus(node, assignment)) !=
      assignment.gpu_uuids_size())
    return absl::FailedPreconditionError(
        "it no longer has the GPUs that the job was given");
  return node.health->CheckAvailable(
      {assignment.gpu_uuids().begin(), assignment.gpu_uuids().end()});
}

absl::Status CheckNodeSuits(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory) {
  const ActingAs owner(directory.owner());
  if (Address{.host = assignment.master_address()}.IsLoopback() &&
      !Address{.host = node.address}.IsLoopback()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the job's first node gives its address as ",
                     assignment.master_address(),
                     ", which other machines cannot reach; start that node's "
                     "agent with --address"));
  }
  if (!assignment.spec().in_place_directory().empty() &&
      !IsDirectory(assignment.spec().in_place_directory())) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the node has no folder ", assignment.spec().in_place_directory(),
        "; --in-place needs a shared file system, so leave it out "
        "to send a snapshot, or give sbatch --snapshot"));
  }
  for (const auto& [name, input] : assignment.spec().inputs()) {
    if (input.node_path().empty() || IsDirectory(input.node_path())) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "the node has no folder ", input.node_path(), " for the input ", name,
        "; mount it there, keep to nodes that have it with --node-label, or "
        "upload it with `muster data add`"));
  }
  return absl::OkStatus();
}

absl::Status CheckHasPython(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory) {
  const std::string program = CommandOf(assignment.spec()).front();
  if (!LacksPythonEnvironment(assignment, directory) ||
      !(program.starts_with("python") || program.ends_with(".py") ||
        program == "torchrun"))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the node lacks the Python environment ",
                   assignment.spec().python_environment(),
                   " that was active at submission; ",
                   RemedyForPython(node, assignment.spec())));
}

std::string RemedyForPython(const NodeContext& node, const api::JobSpec& spec) {
  api::Manifest code;
  if (!spec.code_digest().empty())
    code = node.fetcher
               ->FetchManifest(spec.code_digest(), node.cache->blobs(),
                               [] { return false; })
               .value_or(code);
  for (const auto& [file, flag] :
       {std::pair("uv.lock", "--uv"),
        {"pixi.lock", "--pixi"},
        {"environment.yml", "--conda environment.yml"},
        {"requirements.txt", "--conda requirements.txt"}}) {
    if (std::ranges::count(code.entries(), file, &api::FileEntry::path) > 0)
      return absl::StrCat("give ", flag, ", and the node builds one from ",
                          file);
  }
  return "make it there, or name another Python by its full path";
}

bool LacksPythonEnvironment(const wire::Assignment& assignment,
                            const TaskDirectory& directory) {
  const ActingAs owner(directory.owner());
  return !assignment.spec().python_environment().empty() &&
         !BringsEnvironment(assignment.spec()) &&
         !assignment.spec().env().contains("PATH") &&
         !IsDirectory(assignment.spec().python_environment());
}

}  // namespace muster::agent
