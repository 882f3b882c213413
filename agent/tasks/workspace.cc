#include "agent/tasks/workspace.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/cache/blob_store.h"
#include "agent/cache/environment_list.h"
#include "agent/cache/folder_cache.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"
#include "common/rpc/time_messages.h"

namespace muster::agent {
namespace {

constexpr size_t kDamagedFilesNamed = 10;

// Writes a copy that is the job's to change. `repair` is called for a damaged
// blob.
absl::Status CopyTree(
    const BlobStore& blobs, const api::Manifest& manifest, const Path& root,
    const Interrupted& interrupted,
    absl::FunctionRef<absl::Status(const api::FileEntry&)> repair) {
  ASSIGN_OR_RETURN(TreeWriter writer, TreeWriter::Open(root));
  for (const api::FileEntry& entry : manifest.entries()) {
    const Path path = root / entry.path();
    const auto copy = [&] {
      ASSIGN_OR_RETURN(const UniqueFd file, writer.Create(entry));
      if (!file.valid()) return absl::OkStatus();
      return blobs.Read(
          entry.digest(), [&](const std::string& chunk, bool /*last*/) {
            return interrupted() ? absl::CancelledError()
                                 : WriteAll(file.get(), chunk, path);
          });
    };
    absl::Status copied = copy();
    if (absl::IsDataLoss(copied)) {
      RETURN_IF_ERROR(repair(entry));
      copied = copy();
    }
    RETURN_IF_ERROR(copied);
    const timespec time =
        absl::ToTimespec(absl::FromUnixNanos(entry.modified_ns()));
    const std::array<timespec, 2> times = {time, time};
    utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }
  return writer.Finish();
}

}  // namespace

timespec StagedTime(const wire::Assignment& assignment) {
  return {.tv_sec = assignment.submit_time().seconds() - 1, .tv_nsec = 0};
}

void SetStagedTimes(const wire::Assignment& assignment, api::Manifest& code) {
  const int64_t latest_ns =
      absl::ToUnixNanos(FromMessage(assignment.submit_time()));
  // Those of a clock that is ahead keep their order.
  std::map<int64_t, int64_t> future;
  for (const api::FileEntry& entry : code.entries()) {
    if (entry.modified_ns() > latest_ns) future[entry.modified_ns()];
  }
  for (int64_t time = latest_ns; auto& [own, staged] : future) staged = ++time;
  for (api::FileEntry& entry : *code.mutable_entries()) {
    if (entry.modified_ns() > latest_ns) {
      entry.set_modified_ns(future[entry.modified_ns()]);
    } else if (entry.modified_ns() == 0) {
      entry.set_modified_ns(
          absl::ToUnixNanos(absl::TimeFromTimespec(StagedTime(assignment))));
    }
  }
}

Workspace::Workspace(const NodeContext& node,
                     const wire::Assignment& assignment,
                     const TaskDirectory& directory)
    : node_(node), task_(assignment.id()), directory_(directory) {
  if (!assignment.spec().code_digest().empty())
    leases_.emplace_back(*node.cache, assignment.spec().code_digest());
  for (const auto& [name, input] : assignment.spec().inputs()) {
    if (!input.digest().empty()) {
      leases_.emplace_back(*node.cache, input.digest());
    } else if (input.node_path().empty()) {
      inputs_from_jobs_.insert(name);
    }
  }
  // Only a task that an earlier agent started has a launch already.
  const absl::StatusOr<Launch> launch = directory.ReadLaunch();
  if (!launch.ok()) return;
  const std::string words =
      absl::StrCat(absl::StrJoin(launch->environment, " "),
                   absl::StrJoin(launch->wrapper, " "));
  for (const StoredEnvironment& environment :
       ListEnvironments(node.cache->environments())) {
    if (absl::StrContains(words, environment.folder.native()))
      leases_.emplace_back(*node.cache, environment.folder);
  }
}

void Workspace::HoldEnvironment(const Path& folder) {
  if (!environments_.insert(folder).second) return;
  leases_.emplace_back(*node_.cache, folder);
  node_.cache->AwaitEviction();
}

void Workspace::CountEnvironments() {
  for (const Path& folder : environments_) {
    if (Exists(folder / kEnvironmentReceipt))
      node_.cache->CountEnvironment(folder);
  }
}

absl::Status Workspace::Stage(wire::Assignment& assignment,
                              const Interrupted& interrupted) {
  RETURN_IF_ERROR(RemoveTree(directory_.root()));
  RETURN_IF_ERROR(MakeDirectories(directory_.Control()));
  for (const Path& folder :
       {directory_.ClaimedCheckpoints(), directory_.Checkpoints(),
        directory_.Work(), directory_.Outputs()}) {
    RETURN_IF_ERROR(MakeDirectories(folder, 0777));
  }
  if (!assignment.spec().inputs().empty())
    RETURN_IF_ERROR(MakeDirectories(directory_.Inputs()));
  RETURN_IF_ERROR(Open(directory_.Events(), O_WRONLY | O_CREAT).status());
  if (!assignment.spec().code_digest().empty())
    RETURN_IF_ERROR(At("staging the code", StageCode(assignment, interrupted)));
  // In the same order on every node, since they feed each other.
  std::map<std::string, api::Input*> inputs;
  for (auto& [name, input] : *assignment.mutable_spec()->mutable_inputs())
    inputs[name] = &input;
  for (const auto& [name, input] : inputs)
    RETURN_IF_ERROR(
        At("staging the input " + name, StageInput(name, *input, interrupted)));
  // So that the next job with these inputs is placed here.
  if (!assignment.spec().inputs().empty()) node_.health->LookAgain();
  return absl::OkStatus();
}

FolderCache::Need Workspace::NeedOf(const std::string& what,
                                    const Interrupted& interrupted) {
  return {.job = task_.job(),
          .interrupted = interrupted,
          .on_damage = [this, what](const std::vector<std::string>& paths) {
            if (notes_.size() < kDamagedFilesNamed)
              notes_.push_back(absl::StrCat(
                  "damaged in the node's cache, and fetched again: ",
                  ListSome(paths, kDamagedFilesNamed), " of ", what));
          }};
}

absl::Status Workspace::StageCode(const wire::Assignment& assignment,
                                  const Interrupted& interrupted) {
  const FolderCache::Need need = NeedOf("the code", interrupted);
  ASSIGN_OR_RETURN(api::Manifest manifest,
                   node_.cache->Fetch(assignment.spec().code_digest(), need));
  SetStagedTimes(assignment, manifest);
  // Inputs and ./outputs take the place of anything by their names.
  auto& entries = *manifest.mutable_entries();
  entries.erase(std::remove_if(entries.begin(), entries.end(),
                               [&](const api::FileEntry& entry) {
                                 return IsWithin(entry.path(), "outputs") ||
                                        assignment.spec().inputs().contains(
                                            entry.path().substr(
                                                0, entry.path().find('/')));
                               }),
                entries.end());
  NoteDanglingLinks(manifest);
  return CopyTree(node_.cache->blobs(), manifest, directory_.Work(),
                  interrupted, [&](const api::FileEntry& entry) {
                    return node_.cache->FetchAgain(entry, need);
                  });
}

void Workspace::NoteDanglingLinks(const api::Manifest& code) {
  const ActingAs owner(directory_.owner());
  std::vector<std::string> dangling;
  for (const api::FileEntry& entry : code.entries()) {
    if (entry.link_target().starts_with('/') && !Exists(entry.link_target()))
      dangling.push_back(
          absl::StrCat(entry.path(), " -> ", entry.link_target()));
  }
  if (!dangling.empty())
    notes_.push_back(absl::StrCat(
        "these links lead nowhere on this node: ", ListSome(dangling, 5),
        "; pass what they name with --input NAME=DIR"));
}

absl::Status Workspace::StageInput(const std::string& name, api::Input& input,
                                   const Interrupted& interrupted) {
  Path folder = input.node_path();
  if (folder.empty()) {
    // At each try, since a scheduler that has restarted must hear of it anew.
    if (inputs_from_jobs_.contains(name)) {
      ASSIGN_OR_RETURN(*input.mutable_digest(),
                       node_.transfer_client->FindOutputs(task_, input));
      leases_.emplace_back(*node_.cache, input.digest());
    }
    ASSIGN_OR_RETURN(
        folder, node_.cache->Share(input.digest(),
                                   NeedOf("the input " + name, interrupted)));
  }
  for (const Path& link : {directory_.Input(name), directory_.Work() / name}) {
    if (symlink(folder.c_str(), link.c_str()) != 0)
      return ErrnoError("create", link.native());
  }
  return absl::OkStatus();
}

}  // namespace muster::agent
