#ifndef MUSTER_SCHEDULER_API_USER_BUCKETS_H_
#define MUSTER_SCHEDULER_API_USER_BUCKETS_H_

#include <map>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/s3/s3.h"
#include "muster/agent/v1/agent.pb.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/blobs/job_files.h"

namespace muster::scheduler {

// Users' own buckets, as folders for their jobs. The scheduler lists them and
// signs the nodes' requests, with each user's secrets, and moves none of their
// bytes. Safe for any number of threads.
class UserBuckets {
 public:
  UserBuckets(JobFiles& files, const AccessStore& access_store)
      : files_(files), access_store_(access_store) {}

  // Stores a manifest of the objects as they are now, which the caller's
  // connection then holds, and returns its digest.
  absl::StatusOr<std::string> Pin(const Caller& caller, const S3Url& url);
  // Whether the user could list this with `keys` as their secret for its
  // bucket. Those that they have already are not tried again.
  absl::Status TryKeys(const std::string& user, std::string_view bucket_url,
                       const std::string& keys);
  // Whether this user's keys can read the first object of such a manifest.
  absl::Status CheckAccess(const std::string& user, const std::string& digest);
  // See AgentService.SignObjects. It signs only for the manifest's objects.
  absl::StatusOr<agent::v1::SignObjectsResponse> Sign(
      const std::string& user, const agent::v1::SignObjectsRequest& request);

 private:
  // What is remembered of a manifest.
  struct Listing {
    v1::BucketFolder folder;
    std::string first_path;
    DigestSet objects;
  };

  absl::StatusOr<std::shared_ptr<const Listing>> ListingOf(
      const std::string& digest);
  absl::StatusOr<std::shared_ptr<const S3Bucket>> Open(
      const std::string& user, const v1::BucketFolder& folder);
  std::string KeysOf(const std::string& user, const std::string& bucket) const;
  S3Access AccessOf(const std::string& user, std::string_view keys) const;
  absl::StatusOr<std::shared_ptr<const S3Bucket>> Connect(
      const std::string& bucket, const S3Access& access);

  JobFiles& files_;
  const AccessStore& access_store_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Listing>> listings_
      ABSL_GUARDED_BY(mutex_);
  // By the digest of their names and access.
  std::map<std::string, std::shared_ptr<const S3Bucket>> connected_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_USER_BUCKETS_H_
