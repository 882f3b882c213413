#include "scheduler/api/datasets.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/rights.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

absl::Status NoSuchDataset(Catalog& catalog, const Caller& caller,
                           const std::string& name) {
  ASSIGN_OR_RETURN(const std::vector<Dataset> datasets,
                   catalog.ListDatasets("", 1000));
  std::vector<std::string> names;
  names.reserve(datasets.size());
  for (const Dataset& dataset : datasets) {
    if (MayRead(caller, dataset)) names.push_back(dataset.name);
  }
  const std::string nearest = Nearest(name, names);
  return absl::NotFoundError(absl::StrCat(
      "there is no data set '", name, "'; ",
      nearest.empty()
          ? "`muster data list` lists them, and `muster data add` makes one"
          : "did you mean '" + nearest + "'?"));
}

// Also those that are removed, since jobs that used them can run again.
std::vector<Dataset> WithReaders(std::vector<Dataset> versions,
                                 const std::string& owner,
                                 const Readers& readers) {
  std::erase_if(versions, [&](const Dataset& version) {
    return version.owner != owner || version.readers == readers;
  });
  for (Dataset& version : versions) version.readers = readers;
  return versions;
}

}  // namespace

absl::StatusOr<Dataset> RequireDataset(Catalog& catalog, const Caller& caller,
                                       const std::string& name, int version,
                                       bool or_removed) {
  RETURN_IF_ERROR(At("a data set's name", CheckPlainName(name)));
  ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                   catalog.FindVersions(name));
  std::vector<std::string> present;
  for (const Dataset& dataset : std::views::reverse(versions)) {
    const bool is_present = dataset.state == Dataset::State::kPresent;
    const bool is_wanted = (version == 0 || dataset.version == version) &&
                           (is_present || or_removed);
    if (!is_wanted && !is_present) continue;
    if (MayRead(caller, dataset)) {
      if (is_wanted) return dataset;
      present.push_back(absl::StrCat(dataset.version));
    } else if (is_wanted) {
      return absl::PermissionDeniedError(absl::StrCat(
          "the data set ", name, " is ", dataset.owner,
          "'s, and not shared with you; they can change that with `muster data "
          "share`"));
    }
  }
  if (present.empty()) return NoSuchDataset(catalog, caller, name);
  return absl::NotFoundError(absl::StrCat("the data set ", name,
                                          " has no version ", version,
                                          "; it has ", ListSome(present, 10)));
}

absl::StatusOr<std::vector<Dataset>> PresentVersions(Catalog& catalog,
                                                     const std::string& name) {
  ASSIGN_OR_RETURN(std::vector<Dataset> versions, catalog.FindVersions(name));
  std::erase_if(versions, [](const Dataset& version) {
    return version.state != Dataset::State::kPresent;
  });
  return versions;
}

absl::Status CheckOwnsDataset(const Caller& caller, const Dataset& dataset) {
  if (caller.MayChange(dataset.owner)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "the data set ", dataset.name, " is ", dataset.owner,
      "'s, and only they or an admin may change it; choose another name"));
}

Readers ReadersOf(const Job& job) {
  return job.spec->message.private_() ? Readers()
                                      : Readers{.queues = {job.spec->queue}};
}

absl::Mutex& DatasetsMutex() {
  static absl::NoDestructor<absl::Mutex> mutex;
  return *mutex;
}

absl::StatusOr<AddedVersion> AddVersion(Catalog& catalog, const Caller& caller,
                                        Dataset wanted, bool sets_readers) {
  const absl::MutexLock lock(DatasetsMutex());
  ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                   catalog.FindVersions(wanted.name));
  const auto newest_first = std::views::reverse(versions);
  const auto latest = std::ranges::find(newest_first, Dataset::State::kPresent,
                                        &Dataset::state);
  wanted.owner = caller.name;
  wanted.version = versions.empty() ? 1 : versions.back().version + 1;
  wanted.add_time = absl::Now();
  bool unchanged = false;
  if (latest != newest_first.end()) {
    unchanged = latest->digest == wanted.digest &&
                latest->node_path == wanted.node_path;
    if (!unchanged || sets_readers || !MayRead(caller, *latest))
      RETURN_IF_ERROR(CheckOwnsDataset(caller, *latest));
    if (!sets_readers && wanted.job != JobId{} && wanted.readers == Readers() &&
        latest->readers != Readers())
      return absl::FailedPreconditionError(absl::StrCat(
          "these files of job ", Number(wanted.job),
          " are private, and others can read the data set ", wanted.name,
          "; choose another name, or say who is to read it"));
    const Readers readers = sets_readers ? wanted.readers : latest->readers;
    if (unchanged) wanted = *latest;
    wanted.owner = latest->owner;
    wanted.readers = readers;
  }
  std::vector<Dataset> changes;
  if (sets_readers)
    changes = WithReaders(versions, wanted.owner, wanted.readers);
  if (!unchanged) changes.push_back(wanted);
  if (!changes.empty()) RETURN_IF_ERROR(catalog.PutDatasets(changes));
  return AddedVersion{std::move(wanted), unchanged};
}

absl::StatusOr<Dataset> ShareDataset(Catalog& catalog, const Caller& caller,
                                     const std::string& name,
                                     const Readers& readers) {
  const absl::MutexLock lock(DatasetsMutex());
  ASSIGN_OR_RETURN(Dataset latest, RequireDataset(catalog, caller, name, 0));
  RETURN_IF_ERROR(CheckOwnsDataset(caller, latest));
  ASSIGN_OR_RETURN(std::vector<Dataset> versions, catalog.FindVersions(name));
  RETURN_IF_ERROR(catalog.PutDatasets(
      WithReaders(std::move(versions), latest.owner, readers)));
  latest.readers = readers;
  return latest;
}

void Fill(const Dataset& dataset, v1::Dataset& out) {
  out.set_name(dataset.name);
  out.set_version(dataset.version);
  out.set_digest(dataset.digest);
  out.set_node_path(dataset.node_path);
  out.set_files(dataset.files);
  out.set_size_bytes(dataset.size_bytes);
  out.set_owner(dataset.owner);
  *out.mutable_add_time() = ToMessage(dataset.add_time);
  out.mutable_readers()->set_everyone(dataset.readers.everyone);
  out.mutable_readers()->mutable_queues()->Assign(
      dataset.readers.queues.begin(), dataset.readers.queues.end());
  out.set_job(Number(dataset.job));
  out.set_bucket_url(dataset.bucket_url);
}

}  // namespace muster::scheduler
