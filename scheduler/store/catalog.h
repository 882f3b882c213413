#ifndef MUSTER_SCHEDULER_STORE_CATALOG_H_
#define MUSTER_SCHEDULER_STORE_CATALOG_H_

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {

// As muster.v1.Readers.
struct Readers {
  bool operator==(const Readers&) const = default;

  bool everyone = false;
  std::set<std::string> queues;
};

// As muster.v1.Dataset.
struct Dataset {
  // Stored by number. A version that is removed stays, so that its number does.
  enum class State : uint8_t { kPresent = 1, kRemoved, kPurged };

  std::string name;
  int version = 0;
  std::string digest;
  std::string node_path;
  int64_t files = 0;
  int64_t size_bytes = 0;
  std::string owner;
  absl::Time add_time;
  State state = State::kPresent;
  Readers readers;
  JobId job = {};
  std::string bucket_url;
};

// As muster.v1.Experiment.
struct Experiment {
  std::string name;
  int64_t jobs = 0;
  int64_t succeeded = 0;
  int64_t failed = 0;
  int64_t cancelled = 0;
  JobId last_job = {};
};

// A browser that is signed in.
struct Session {
  std::string cookie_digest;
  std::string key;
  std::string token_digest;  // Of the token that it stands for.
  absl::Time expire_time;
};

// A checksummed message of muster/store/v1/access.proto.
struct AccessRecord {
  // Stored by number.
  enum class Kind : uint8_t { kUser = 1, kCredential, kSecret, kOwnSecrets };

  Kind kind = Kind::kUser;
  std::string key;
  std::optional<std::string> bytes;  // Without them, it is removed.
};

// A blob that someone has shown to have.
struct Upload {
  std::string owner;
  std::string digest;
  int64_t bytes = 0;
};

// A small fact that is kept beside a job's row, since that never changes once
// the job has ended.
struct Property {
  JobId job = {};  // None for the cluster's own.
  std::string name;
  std::optional<std::string> value;  // Without one, it is removed.
};

// Where the cluster's files are, and where they are being moved. A backup has
// all files itself, and so only the third, which says that there was a bucket.
inline constexpr char kBucketProperty[] = "bucket";
inline constexpr char kMovingProperty[] = "moving-to-bucket";
inline constexpr char kFormerBucketProperty[] = "former-bucket";

// The part of the durable state that the core has no use for. Safe for any
// number of threads, and fails as Store does.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Those of this name, or without one of every name, oldest first. Removed
  // ones are among them.
  virtual absl::StatusOr<std::vector<Dataset>> FindVersions(
      std::string_view name) = 0;
  // The latest present version of each name after this one, in order.
  virtual absl::StatusOr<std::vector<Dataset>> ListDatasets(
      std::string_view after, int limit) = 0;
  // Adds or replaces all of them, or none.
  virtual absl::Status PutDatasets(std::span<const Dataset> datasets) = 0;

  virtual absl::StatusOr<std::vector<Experiment>> ListExperiments(
      std::string_view after, int limit) = 0;

  // Also those that have not ended.
  virtual absl::Status ForEachPoolMachine(
      absl::Time ended_after,
      absl::FunctionRef<void(const PoolMachine&)> visit) = 0;

  virtual absl::StatusOr<std::vector<Session>> ListSessions() = 0;
  virtual absl::Status AddSession(const Session& session) = 0;
  virtual absl::Status RemoveSession(std::string_view cookie_digest) = 0;

  // All but jobs' own secrets, of which there may be as many as jobs.
  virtual absl::StatusOr<std::vector<AccessRecord>> ListAccess() = 0;
  virtual absl::StatusOr<std::vector<std::string>> ListOwnSecretsKeys() = 0;
  virtual absl::StatusOr<std::optional<std::string>> FindOwnSecrets(
      std::string_view key) = 0;
  // All of them, or none.
  virtual absl::Status PutAccess(std::span<const AccessRecord> records) = 0;

  virtual absl::StatusOr<bool> HasUpload(std::string_view owner,
                                         std::string_view digest) = 0;
  virtual absl::StatusOr<int64_t> UploadedBytes(std::string_view owner) = 0;
  // Those after this one, by owner and then digest.
  virtual absl::StatusOr<std::vector<Upload>> ListUploads(const Upload& after,
                                                          int limit) = 0;
  virtual absl::Status AddUploads(std::span<const Upload> uploads) = 0;
  virtual absl::Status RemoveUploads(std::span<const Upload> uploads) = 0;

  virtual absl::StatusOr<std::optional<std::string>> FindProperty(
      JobId job, std::string_view name) = 0;
  // Those whose names begin with `prefix` and go on with `from` or more, by
  // name.
  virtual absl::StatusOr<std::vector<Property>> ListProperties(
      JobId job, std::string_view prefix, std::string_view from) = 0;
  // Of all jobs from `first` to `last`.
  virtual absl::StatusOr<std::vector<Property>> ListJobsProperties(
      JobId first, JobId last) = 0;
  // All of them, or none.
  virtual absl::Status PutProperties(std::span<const Property> properties) = 0;
  absl::Status PutProperty(const Property& property) {
    return PutProperties({&property, 1});
  }

  // Jobs that ended before this have lost their files.
  virtual absl::StatusOr<absl::Time> ExpiryHorizon() = 0;
  virtual absl::Status SetExpiryHorizon(absl::Time horizon) = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_CATALOG_H_
