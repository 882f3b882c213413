#include "scheduler/agents/task_calls.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/files/digest.h"
#include "common/files/entries.h"
#include "scheduler/api/datasets.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/rights.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/retention/stored_job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {
namespace {

constexpr size_t kLongestDatasetName = 64;

// The data sets that may stand for a model: the one of its name, and one for
// when that is someone else's.
std::array<std::string, 2> DatasetNamesOf(std::string name,
                                          const Caller& owner) {
  std::ranges::replace_if(
      name,
      [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '.'; },
      '-');
  if (name.empty() || !absl::ascii_isalnum(name.front()))
    name.insert(0, "model");
  return {name.substr(0, kLongestDatasetName),
          absl::StrCat(owner.name, ".", name).substr(0, kLongestDatasetName)};
}

// What a job's nodes have made of the image or the packages whose digest is
// `wanted`. The first offer that is not empty holds for ever.
absl::StatusOr<std::string> KeepFirstPin(Catalog& catalog, JobId job,
                                         const std::string& wanted,
                                         const std::string& offer) {
  static absl::NoDestructor<absl::Mutex> mutex;
  const absl::MutexLock lock(*mutex);
  const std::string name = kPinPrefix + wanted;
  ASSIGN_OR_RETURN(const std::optional<std::string> pin,
                   catalog.FindProperty(job, name));
  if (!pin && !offer.empty())
    RETURN_IF_ERROR(catalog.PutProperty({job, name, offer}));
  return pin.value_or(offer);
}

}  // namespace

absl::StatusOr<wire::ReadSecretsResponse> ReadSecrets(
    const JobStorage& storage, const Job& job,
    const wire::ReadSecretsRequest& /*request*/) {
  wire::ReadSecretsResponse response;
  if (job.spec->own_secrets.empty()) return response;
  ASSIGN_OR_RETURN(const OwnSecrets secrets,
                   LoadOwnSecrets(storage.catalog, job.spec->own_secrets));
  *response.mutable_variables() = secrets.variables();
  response.set_attachment(secrets.attachment());
  *response.mutable_masked() = secrets.masked();
  return response;
}

absl::StatusOr<wire::PinEnvironmentResponse> PinEnvironment(
    const JobStorage& storage, const Job& job,
    const wire::PinEnvironmentRequest& request) {
  if (!IsDigest(request.wanted()))
    return absl::InvalidArgumentError("wanted: is not a digest");
  std::string offer = request.pin();
  if (const JobId from{job.spec->message.environment_from()}; from != JobId{}) {
    ASSIGN_OR_RETURN(const std::string earlier,
                     KeepFirstPin(storage.catalog, from, request.wanted(), ""));
    if (!earlier.empty()) offer = earlier;
  }
  wire::PinEnvironmentResponse response;
  ASSIGN_OR_RETURN(
      *response.mutable_pin(),
      KeepFirstPin(storage.catalog, job.element ? job.element->array : job.id,
                   request.wanted(), offer));
  return response;
}

absl::StatusOr<wire::RegisterModelResponse> RegisterModel(
    const JobStorage& storage, const Job& job,
    const wire::RegisterModelRequest& request) {
  const SaveStore::Pin pin(storage.saves, job.id);
  const JobFiles::CollectionGuard collection_guard(storage.files);
  ASSIGN_OR_RETURN(const v1::Manifest files,
                   storage.saves.ReadUploaded(job.id, request.digest()));
  Dataset wanted = {
      .readers = request.holds_secret() ? Readers() : ReadersOf(job),
      .job = job.id};
  ASSIGN_OR_RETURN(wanted.digest,
                   PublishFolder(storage, ToEntries(files), job.owner));
  ASSIGN_OR_RETURN(const FolderSize size,
                   storage.files.ClaimFolder(wanted.digest));
  wanted.files = size.files;
  wanted.size_bytes = size.bytes;
  Caller owner = OwnerOf(storage.access_store, job);
  owner.is_admin =
      false;  // A script must not add to others' data sets unasked.
  absl::StatusOr<AddedVersion> added;
  for (const std::string& name : DatasetNamesOf(request.name(), owner)) {
    wanted.name = name;
    ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                     PresentVersions(storage.catalog, name));
    // Nor may a model take the place of data.
    if (!versions.empty() && versions.back().job == JobId{}) {
      added = absl::FailedPreconditionError(
          absl::StrCat("the data set ", name,
                       " exists, and cannot take this model; register "
                       "it under another name"));
      continue;
    }
    added = AddVersion(storage.catalog, owner, wanted, /*sets_readers=*/false);
    if (!absl::IsPermissionDenied(added.status()) &&
        !absl::IsFailedPrecondition(added.status()))
      break;
  }
  RETURN_IF_ERROR(added.status());
  wire::RegisterModelResponse response;
  Fill(added->dataset, *response.mutable_dataset());
  return response;
}

absl::StatusOr<wire::FindModelResponse> FindModel(
    const JobStorage& storage, const Job& job,
    const wire::FindModelRequest& request) {
  const Caller owner = OwnerOf(storage.access_store, job);
  wire::FindModelResponse response;
  const std::array<std::string, 2> names =
      DatasetNamesOf(request.name(), owner);
  for (const std::string& name : std::views::reverse(names)) {
    ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                     PresentVersions(storage.catalog, name));
    for (const Dataset& version : versions) {
      // Anyone could make a data set of the owner's second name.
      if (MayRead(owner, version) && !version.digest.empty() &&
          (name == names.front() || version.owner == owner.name))
        Fill(version, *response.add_versions());
    }
    if (!response.versions().empty()) break;
  }
  return response;
}

}  // namespace muster::scheduler
