#include "scheduler/server/blob_setup.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/file.h"
#include "common/base/parallel.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/s3/s3.h"
#include "scheduler/blobs/bucket_store.h"
#include "scheduler/blobs/object_store.h"
#include "scheduler/server/loose_blobs.h"
#include "scheduler/store/database.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMovingThreads = 8;

// A place is the --blobs, a slash, and a folder that is made up at each move.
// So no two clusters share objects, not even one and a restored copy of it.
std::string_view SettingOf(std::string_view place) {
  return place.substr(0, place.rfind('/'));
}

// A store that is away may come back, and one that says no will not. Only a new
// place must answer: a cluster in use serves what it can meanwhile.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenPlace(const std::string& place,
                                                       bool is_new) {
  ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(place));
  for (;; absl::SleepFor(absl::Seconds(1))) {
    absl::StatusOr<std::unique_ptr<ObjectStore>> objects = OpenBucketStore(url);
    const absl::Status status = objects.ok() && is_new
                                    ? (*objects)->signer()->Probe()
                                    : objects.status();
    if (status.ok()) return objects;
    if (is_new || !absl::IsUnavailable(status))
      return absl::FailedPreconditionError(absl::StrCat(
          "--blobs: cannot write to ", SettingOf(place), ": ", status.message(),
          "; check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION, "
          "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
    LOG_EVERY_N_SEC(WARNING, 60) << "Waiting, since " << status.message();
  }
}

absl::Status CopyObjects(const ObjectStore& from, ObjectStore& to) {
  std::map<PackId, int64_t> sizes;
  RETURN_IF_ERROR(
      from.ForEach([&](PackId id, int64_t bytes) { sizes[id] = bytes; }));
  RETURN_IF_ERROR(
      to.ForEach([&](PackId id, int64_t /*bytes*/) { sizes.erase(id); }));
  const std::vector<std::pair<PackId, int64_t>> left(sizes.begin(),
                                                     sizes.end());
  std::atomic<size_t> next = 0;
  return RunInParallel(kMovingThreads, [&] {
    for (size_t place = 0; (place = next++) < left.size();) {
      LOG_EVERY_N_SEC(INFO, 10)
          << "Moving files to the bucket: " << place << " of " << left.size();
      std::string bytes;
      RETURN_IF_ERROR(
          from.Get(left[place].first, 0, left[place].second, bytes));
      RETURN_IF_ERROR(to.Put(left[place].first, bytes, ""));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::unique_ptr<ObjectStore>> MoveToBucket(
    const StateLayout& layout, const std::string& setting, Catalog& catalog) {
  ASSIGN_OR_RETURN(const auto begun, catalog.FindProperty({}, kMovingProperty));
  const std::string place = begun && SettingOf(*begun) == setting
                                ? *begun
                                : setting + "/" + RandomHex(6);
  ASSIGN_OR_RETURN(std::unique_ptr<ObjectStore> bucket,
                   OpenPlace(place, /*is_new=*/true));
  RETURN_IF_ERROR(catalog.PutProperty({{}, kMovingProperty, place}));
  ASSIGN_OR_RETURN(const auto folder, OpenFolderStore(layout.Packs()));
  RETURN_IF_ERROR(CopyObjects(*folder, *bucket));
  RETURN_IF_ERROR(catalog.PutProperties(std::array{
      Property{{}, kBucketProperty, place}, Property{{}, kMovingProperty}}));
  RETURN_IF_ERROR(RemoveTree(layout.Packs()));
  LOG(INFO) << "The cluster's files are now in " << place;
  return bucket;
}

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenObjects(
    const StateLayout& layout, const std::optional<S3Url>& bucket,
    PackTable& table, Catalog& catalog) {
  const std::string setting = bucket ? bucket->ToString() : "";
  const bool is_local = Exists(layout.Packs() / kPacksMarker);
  ASSIGN_OR_RETURN(const auto place, catalog.FindProperty({}, kBucketProperty));
  if (place) {
    if (SettingOf(*place) != setting)
      return absl::FailedPreconditionError(
          absl::StrCat("the cluster's files are in ", SettingOf(*place),
                       "; give that as --blobs, or as `blobs` in the file of "
                       "--config. To move them "
                       "elsewhere, restore a backup"));
    RETURN_IF_ERROR(RemoveTree(layout.Packs()));  // What a move left.
    return OpenPlace(*place, /*is_new=*/false);
  }
  ASSIGN_OR_RETURN(const bool is_empty, table.IsEmpty());
  if (!is_local && !is_empty)
    return absl::FailedPreconditionError(
        absl::StrCat("the cluster's files are not in ", layout.Packs().native(),
                     "; start the scheduler that has them, check --shared-dir, "
                     "or restore a backup"));
  return bucket ? MoveToBucket(layout, setting, catalog)
                : OpenFolderStore(layout.Packs());
}

}  // namespace

absl::StatusOr<std::unique_ptr<PackStore>> OpenBlobs(
    const StateLayout& layout, const std::optional<S3Url>& bucket,
    Database& database, const Store& store, Catalog& catalog) {
  ASSIGN_OR_RETURN(std::unique_ptr<SqlConnection> connection,
                   database.Connect());
  PackTable table(std::move(connection));
  ASSIGN_OR_RETURN(std::unique_ptr<ObjectStore> objects,
                   OpenObjects(layout, bucket, table, catalog));
  ASSIGN_OR_RETURN(std::unique_ptr<PackStore> blobs,
                   PackStore::Load(std::move(table), std::move(objects),
                                   [&store] { return store.CheckLease(); }));
  RETURN_IF_ERROR(At("converting the files of an earlier release",
                     PackLooseBlobs(layout, *blobs, catalog)));
  for (const std::string& name : NamesIn(layout.root / kDamagedFolder))
    blobs->index().RememberLost(name.substr(0, name.find('.')));
  return blobs;
}

absl::StatusOr<bool> HasHadBucket(Catalog& catalog) {
  ASSIGN_OR_RETURN(const auto place, catalog.FindProperty({}, kBucketProperty));
  ASSIGN_OR_RETURN(const auto former,
                   catalog.FindProperty({}, kFormerBucketProperty));
  return place || former;
}

}  // namespace muster::scheduler
