// Object stores that speak S3. The AWS SDK and libcurl are in a library that is
// loaded at first use, so that no program starts slower for them.
#ifndef MUSTER_COMMON_S3_S3_H_
#define MUSTER_COMMON_S3_S3_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/s3/signed_url.h"

namespace muster {

struct S3Access {
  std::string endpoint;  // Empty for Amazon's own.
  std::string region;    // Empty: the bucket is asked.
  // Without keys, requests are not signed.
  std::string key_id;
  std::string secret_key;
  std::string session_token;
};

struct S3Object {
  std::string key;
  int64_t size_bytes = 0;
  std::string etag;
  std::string version_id;
};

// Errors that may pass are UNAVAILABLE. Safe for any number of threads.
class S3Bucket {
 public:
  virtual ~S3Bucket() = default;

  virtual const std::string& region() const = 0;

  // Visits the objects as they are now, over all pages. With `with_versions`
  // they have their ids, if the bucket keeps versions and says so.
  virtual absl::Status List(
      const std::string& prefix, bool with_versions, absl::Duration patience,
      absl::FunctionRef<absl::Status(const S3Object&)> visit) const = 0;
  // Whether what lies below the path can be listed.
  absl::Status CheckListing(const std::string& path) const;
  // NOT_FOUND if it is not there.
  virtual absl::Status Check(const std::string& key) const = 0;
  virtual absl::Status Remove(std::span<const std::string> keys) const = 0;

  // For these bytes alone. With an `etag`, it fails once the object has
  // changed.
  virtual SignedUrl SignGet(const S3Object& object, int64_t offset,
                            int64_t size_bytes) const = 0;
  // For the bytes with this SHA-256 alone.
  virtual SignedUrl SignPut(const std::string& key, int64_t size_bytes,
                            std::string_view digest) const = 0;
};

// Safe for any number of threads.
class S3Library {
 public:
  using Interrupted = std::function<bool()>;

  static absl::StatusOr<const S3Library*> Load();

  // What the AWS_* variables and the profile in ~/.aws give this account.
  virtual S3Access LocalAccess() const = 0;
  // Without `access` it takes that, or the machine's role, and keeps it fresh.
  virtual absl::StatusOr<std::unique_ptr<S3Bucket>> Open(
      const std::string& bucket,
      const std::optional<S3Access>& access) const = 0;

  // These try again for a few seconds, and are then UNAVAILABLE. The first
  // appends to `bytes`, and is ABORTED if the object has changed. The second is
  // DATA_LOSS if the bytes are not those that were signed.
  virtual absl::Status Get(const SignedUrl& url, std::string& bytes,
                           const Interrupted& interrupted) const = 0;
  virtual absl::Status Put(const SignedUrl& url, std::string_view bytes,
                           const Interrupted& interrupted) const = 0;

 protected:
  ~S3Library() = default;
};

inline constexpr std::string_view kS3Scheme = "s3://";

// How the scheduler's UNAVAILABLE begins when it is its bucket that is away.
inline constexpr std::string_view kBucketIsAway = "the cluster's files are in ";

struct S3Url {
  // s3://BUCKET, or s3://BUCKET/PATH
  static absl::StatusOr<S3Url> Parse(std::string_view text);
  std::string ToString() const;

  // The user's secret that holds their access to the bucket, as a .env file.
  std::string SecretName() const;

  std::string bucket;
  std::string path;  // With no slash at either end.
};

// By the names of the usual AWS_* variables, and back.
S3Access S3AccessOf(const std::map<std::string, std::string>& variables);
std::string ToEnvFile(const S3Access& access);

}  // namespace muster

#endif  // MUSTER_COMMON_S3_S3_H_
