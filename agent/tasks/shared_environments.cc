#include "agent/tasks/shared_environments.h"

#include <gnu/libc-version.h>

#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/offers.h"
#include "agent/transfer/place_files.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/entries.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kBuilderPoll = absl::Milliseconds(250);

// What solvers choose packages by, and what compilers build them for.
std::string PlatformOf(const NodeInfo& info) {
  std::ifstream cpus("/proc/cpuinfo");
  std::string features;
  while (std::getline(cpus, features) && !features.starts_with("flags") &&
         !features.starts_with("Features")) {
  }
  return absl::StrCat(gnu_get_libc_version(), "\n", features, "\n",
                      info.driver_version, "\n",
                      info.gpus.empty() ? "" : info.gpus.front().model());
}

}  // namespace

wire::ShareEnvironmentRequest SharedEnvironments::RequestFor(
    const Path& folder) const {
  wire::ShareEnvironmentRequest request;
  *request.mutable_task() = task_;
  request.set_key(
      DigestOf(absl::StrCat(folder.native(), "\n", PlatformOf(node_.info))));
  return request;
}

absl::StatusOr<std::optional<std::string>> SharedEnvironments::Fetch(
    const Path& folder, std::string_view doing) {
  const wire::ShareEnvironmentRequest request = RequestFor(folder);
  wire::ShareEnvironmentResponse response;
  for (;; absl::SleepFor(kBuilderPoll)) {
    if (watcher_.interrupted()) return absl::CancelledError();
    const std::string builder = response.builder();
    ASSIGN_OR_RETURN(response,
                     node_.transfer_client->ShareEnvironment(request));
    // On this node it is this task's turn, so no other can be building it.
    if (response.builder().empty() || response.builder() == node_.name) break;
    if (response.builder() != builder)
      watcher_.note(absl::StrCat("waiting for ", response.builder(),
                                 ", which is ", doing));
  }
  is_wanted_ = response.is_wanted();
  if (response.digest().empty()) return std::nullopt;
  const absl::StatusOr<std::string> receipt = Unpack(response.digest(), folder);
  if (absl::IsDataLoss(receipt.status())) return std::nullopt;
  RETURN_IF_ERROR(receipt.status());
  watcher_.note(absl::StrCat("fetched from the cluster, instead of ", doing));
  return *receipt;
}

absl::StatusOr<std::string> SharedEnvironments::Unpack(
    const std::string& digest, const Path& folder) const {
  ASSIGN_OR_RETURN(
      const BlobStore blobs,
      BlobStore::Open(folder / "scratch", Durability::kSurvivesProcess));
  ASSIGN_OR_RETURN(
      const api::Manifest manifest,
      node_.fetcher->FetchManifest(digest, blobs, watcher_.interrupted));
  Entries entries = ToEntries(manifest);
  const std::string receipt_digest = entries[kEnvironmentReceipt].digest();
  std::erase_if(entries, [](const auto& entry) {
    return !absl::StrContains(entry.first, '/');
  });
  ASSIGN_OR_RETURN(const std::shared_ptr<Offer> offer,
                   node_.fetcher->Fetch({task_.job(), digest, manifest,
                                         DigestsIn(manifest), blobs, owner_},
                                        watcher_.interrupted));
  if (offer != nullptr) offer->AwaitQuiet(watcher_.interrupted);
  ASSIGN_OR_RETURN(std::string receipt, blobs.ReadWhole(receipt_digest, kKiB));
  RETURN_IF_ERROR(PlaceFiles(blobs, entries, folder));
  return receipt;
}

void SharedEnvironments::HandIn(const Path& folder, bool is_complete) {
  if (!std::exchange(is_wanted_, false)) return;
  wire::ShareEnvironmentRequest request = RequestFor(folder);
  // Before the job runs, since it may install into it.
  const absl::StatusOr<std::string> digest =
      is_complete && !watcher_.interrupted() ? Upload(folder) : "";
  request.set_digest(digest.value_or(""));
  absl::Status shared = digest.status();
  shared.Update(node_.transfer_client->ShareEnvironment(request).status());
  if (!shared.ok())
    watcher_.note(
        absl::StrCat("other nodes must build the environment for themselves: ",
                     shared.message()));
}

absl::StatusOr<std::string> SharedEnvironments::Upload(
    const Path& folder) const {
  std::vector<LocalFile> files;
  for (const absl::Status& error : WalkTree(folder, [&](const LocalFile& file) {
         // Beside the receipt lie the build's log and its input.
         if (!file.IsSpecial() && (absl::StrContains(file.path, '/') ||
                                   file.path == kEnvironmentReceipt))
           files.push_back(file);
         return Walk::kContinue;
       }))
    RETURN_IF_ERROR(error);
  ASSIGN_OR_RETURN(const LocalTree tree, HashTree(std::move(files), nullptr,
                                                  nullptr, FileTimes::kKept));
  RETURN_IF_ERROR(node_.transfer_client->Upload(tree, task_.job()));
  return tree.digest;
}

}  // namespace muster::agent
