#include "scheduler/api/user_buckets.h"

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/env_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest.h"
#include "common/files/entries.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kRememberedBuckets = 64;
// Clients wait for ten minutes.
constexpr absl::Duration kLongestListing = absl::Minutes(8);

// Nothing here passes by itself, so no client is to try again.
absl::Status ExplainBucket(const absl::Status& status, const S3Url& url,
                           const S3Access& access) {
  if (status.ok() || absl::IsInvalidArgument(status))
    return At(url.ToString(), status);
  std::string remedy = absl::StrCat(
      "check its name, and AWS_ENDPOINT_URL, which is ",
      access.endpoint.empty() ? "not set" : Printable(access.endpoint));
  if (absl::IsPermissionDenied(status))
    remedy =
        absl::StrCat(access.key_id.empty() ? "you have given no keys, so "
                                           : "check your keys: ",
                     "export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY where "
                     "you name s3://",
                     url.bucket, ", or store them with `muster secrets set`");
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot read ", url.ToString(), ": ", status.message(), "; ", remedy));
}

absl::Status AddObject(const v1::BucketFolder& folder, const S3Object& object,
                       Entries& entries) {
  // Consoles make these to stand for folders.
  if (object.key.ends_with('/')) return absl::OkStatus();
  v1::FileEntry entry;
  entry.set_path(absl::StripPrefix(object.key, folder.prefix()));
  entry.set_kind(v1::FILE_KIND_REGULAR);
  entry.set_mode(0644);
  entry.set_size_bytes(object.size_bytes);
  entry.set_etag(Printable(object.etag));
  entry.set_version_id(Printable(object.version_id));
  entry.set_digest(DigestOfObject(folder, entry));
  const bool is_path = ValidateEntry(entry).ok();
  if (!is_path || !Agrees(entries, entry))
    return absl::InvalidArgumentError(absl::StrCat(
        "the object '", Printable(object.key.substr(0, 200)),
        "' cannot be a file, since ",
        is_path ? "another object has the name of a folder above it"
                : "a part of its key is empty, '.', '..' or too long",
        "; rename it, or name another prefix"));
  if (entries.size() == kMaxManifestEntries)
    return absl::InvalidArgumentError(
        absl::StrCat("it has more than ", kMaxManifestEntries,
                     " objects; name a longer prefix"));
  const std::string path = entry.path();
  entries.emplace(path, std::move(entry));
  return absl::OkStatus();
}

// What lies below the path, or else the one object that it names.
absl::StatusOr<v1::Manifest> ListBucket(const S3Bucket& bucket,
                                        v1::BucketFolder folder,
                                        const std::string& path) {
  Entries entries;
  folder.set_prefix(path.empty() ? "" : path + "/");
  RETURN_IF_ERROR(bucket.List(folder.prefix(), /*with_versions=*/true,
                              kLongestListing, [&](const S3Object& object) {
                                return AddObject(folder, object, entries);
                              }));
  if (entries.empty() && !path.empty()) {
    folder.set_prefix(path.substr(0, path.rfind('/') + 1));
    const absl::Status listed = bucket.List(
        path, /*with_versions=*/true, kLongestListing,
        [&](const S3Object& object) {
          return object.key == path ? AddObject(folder, object, entries)
                                    : absl::CancelledError();
        });
    if (!absl::IsCancelled(listed)) RETURN_IF_ERROR(listed);
  }
  if (entries.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("it has no objects; ",
                     absl::StrContains(path, '*')
                         ? "name a folder, since * is no wildcard here"
                         : "check the prefix"));
  v1::Manifest manifest = ToManifest(entries);
  *manifest.mutable_bucket() = std::move(folder);
  return manifest;
}

}  // namespace

std::string UserBuckets::KeysOf(const std::string& user,
                                const std::string& bucket) const {
  return access_store_.FindSecret(user, S3Url{bucket}.SecretName())
      .value_or("");
}

S3Access UserBuckets::AccessOf(const std::string& user,
                               std::string_view keys) const {
  std::map<std::string, std::string> variables;
  ParseEnvFile(keys, variables).IgnoreError();
  if (variables.contains("AWS_ACCESS_KEY_ID")) return S3AccessOf(variables);
  for (const std::string& name : access_store_.SecretNames(user)) {
    if (name.starts_with("AWS_"))
      variables.emplace(name,
                        access_store_.FindSecret(user, name).value_or(""));
  }
  return S3AccessOf(variables);
}

absl::StatusOr<std::shared_ptr<const S3Bucket>> UserBuckets::Connect(
    const std::string& bucket, const S3Access& access) {
  if (!access.endpoint.empty() && !access.endpoint.starts_with("https://") &&
      !access.endpoint.starts_with("http://"))
    return absl::InvalidArgumentError(
        "AWS_ENDPOINT_URL must begin with https:// or http://");
  const std::string key =
      DigestOf(absl::StrCat(bucket, "\n", ToEnvFile(access)));
  {
    const absl::MutexLock lock(mutex_);
    if (connected_.contains(key)) return connected_[key];
  }
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  ASSIGN_OR_RETURN(const std::shared_ptr<const S3Bucket> opened,
                   s3->Open(bucket, access));
  const absl::MutexLock lock(mutex_);
  if (connected_.size() >= kRememberedBuckets) connected_.clear();
  return connected_[key] = opened;
}

absl::Status UserBuckets::TryKeys(const std::string& user,
                                  std::string_view bucket_url,
                                  const std::string& keys) {
  ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(bucket_url));
  if (keys == KeysOf(user, url.bucket)) return absl::OkStatus();
  const S3Access access = AccessOf(user, keys);
  const auto bucket = Connect(url.bucket, access);
  return ExplainBucket(
      bucket.ok() ? (*bucket)->CheckListing(url.path) : bucket.status(), url,
      access);
}

absl::StatusOr<std::string> UserBuckets::Pin(const Caller& caller,
                                             const S3Url& url) {
  const S3Access access =
      AccessOf(caller.name, KeysOf(caller.name, url.bucket));
  const absl::StatusOr<v1::Manifest> manifest =
      [&]() -> absl::StatusOr<v1::Manifest> {
    ASSIGN_OR_RETURN(const auto bucket, Connect(url.bucket, access));
    v1::BucketFolder folder;
    folder.set_endpoint(Printable(access.endpoint));
    folder.set_region(Printable(bucket->region()));
    folder.set_bucket(url.bucket);
    folder.set_owner(caller.name);
    return ListBucket(*bucket, std::move(folder), url.path);
  }();
  RETURN_IF_ERROR(ExplainBucket(manifest.status(), url, access));
  const JobFiles::CollectionGuard collection_guard(files_);
  ASSIGN_OR_RETURN(std::string digest, files_.AddFolder(*manifest));
  files_.holds().AddFolder(caller.connection, digest);
  return digest;
}

absl::StatusOr<std::shared_ptr<const UserBuckets::Listing>>
UserBuckets::ListingOf(const std::string& digest) {
  {
    const absl::MutexLock lock(mutex_);
    if (listings_.contains(digest)) return listings_[digest];
  }
  ASSIGN_OR_RETURN(const v1::Manifest manifest,
                   files_.blobs().ReadManifest(digest));
  if (!manifest.has_bucket() || manifest.entries().empty())
    return absl::NotFoundError("that folder is not in a bucket");
  Listing listing = {manifest.bucket(), manifest.entries(0).path()};
  for (const v1::FileEntry& entry : manifest.entries())
    listing.objects.Add(entry.digest());
  const absl::MutexLock lock(mutex_);
  if (listings_.size() >= kRememberedBuckets) listings_.clear();
  return listings_[digest] =
             std::make_shared<const Listing>(std::move(listing));
}

absl::StatusOr<std::shared_ptr<const S3Bucket>> UserBuckets::Open(
    const std::string& user, const v1::BucketFolder& folder) {
  S3Access access = AccessOf(user, KeysOf(user, folder.bucket()));
  access.endpoint = folder.endpoint();
  access.region = folder.region();
  return Connect(folder.bucket(), access);
}

absl::StatusOr<agent::v1::SignObjectsResponse> UserBuckets::Sign(
    const std::string& user, const agent::v1::SignObjectsRequest& request) {
  ASSIGN_OR_RETURN(const auto listing, ListingOf(request.folder().digest()));
  ASSIGN_OR_RETURN(const auto bucket, Open(user, listing->folder));
  agent::v1::SignObjectsResponse response;
  for (const agent::v1::SignObjectsRequest::Range& range : request.ranges()) {
    const v1::FileEntry& entry = range.entry();
    if (!listing->objects.Has(DigestOfObject(listing->folder, entry)))
      return absl::PermissionDeniedError("the folder has no such object");
    bucket
        ->SignGet({listing->folder.prefix() + entry.path(), entry.size_bytes(),
                   entry.etag(), entry.version_id()},
                  range.offset(), range.size_bytes())
        .Fill(*response.add_urls());
  }
  return response;
}

absl::Status UserBuckets::CheckAccess(const std::string& user,
                                      const std::string& digest) {
  const auto listing = ListingOf(digest);
  if (absl::IsUnavailable(listing.status())) return listing.status();
  if (!listing.ok())
    return absl::OkStatus();  // Claiming it says what is wrong.
  const v1::BucketFolder& folder = (*listing)->folder;
  ASSIGN_OR_RETURN(const auto bucket, Open(user, folder));
  const S3Url url = {folder.bucket(), folder.prefix() + (*listing)->first_path};
  const absl::Status checked = bucket->Check(url.path);
  // The user who listed it needs no proof, and an older version or a node's
  // cache may still serve.
  if (user == folder.owner() &&
      (absl::IsNotFound(checked) || absl::IsUnavailable(checked)))
    return absl::OkStatus();
  if (absl::IsPermissionDenied(checked))
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot read ", Printable(url.ToString()), ": ", checked.message(),
        "; naming a data set sends no keys, so store yours with `muster "
        "secrets "
        "set AWS_ACCESS_KEY_ID` and `muster secrets set AWS_SECRET_ACCESS_KEY`",
        KeysOf(user, url.bucket).empty()
            ? ""
            : ", and run `muster secrets remove " + url.SecretName() + "`"));
  return ExplainBucket(checked, url, {.endpoint = folder.endpoint()});
}

}  // namespace muster::scheduler
