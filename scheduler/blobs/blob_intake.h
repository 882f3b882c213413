#ifndef MUSTER_SCHEDULER_BLOBS_BLOB_INTAKE_H_
#define MUSTER_SCHEDULER_BLOBS_BLOB_INTAKE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "muster/v1/blob_service.pb.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/blobs/pack_writer.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {

struct Sender {
  // How far its word counts for a digest that the scheduler has not worked out.
  enum class Trust : uint8_t {
    kFull,       // An admin, or a node of a one-person cluster.
    kUnchecked,  // A team's node: what it sends is checked when it is read.
    kNone        // A user, who could otherwise claim to have others' files.
  };

  std::string holder;  // As in Holds.
  JobId job = {};      // Whose saves these are.
  std::string owner;   // On a team's cluster: the user who sends them.
  Trust trust = Trust::kFull;
};

// Takes in the blobs that clients and nodes send, on a stream or by way of the
// bucket. Safe for any number of threads.
class BlobIntake {
 private:
  // A blob whose pieces are coming.
  struct Arrival {
    std::string digest;
    DigestList chunks;  // Those that are stored.
    Hasher hasher;      // Of the same.
    absl::Time time;    // Of its break, by the steady clock.
  };

 public:
  // One call's blobs. Those that are whole are kept, however it ends, and so
  // are the whole chunks of one that is not.
  class Stream {
   public:
    Stream(BlobIntake& intake, const Sender& sender)
        : intake_(intake),
          sender_(sender),
          writer_(intake.store_, sender.job) {}

    // DATA_LOSS if the piece completes a blob that does not match its digest.
    // UNAVAILABLE if what it builds on is no longer here.
    absl::Status Add(const v1::BlobChunk& piece);
    // `status` is how the call has gone so far. Returns how it went.
    absl::Status Finish(absl::Status status);

   private:
    absl::Status Begin(const v1::BlobChunk& piece);
    absl::Status StoreChunk();
    absl::Status StoreBlob();
    absl::Status JoinListed();
    void Record(const std::string& digest, int64_t bytes);

    BlobIntake& intake_;
    const Sender& sender_;
    PackWriter writer_;
    std::optional<Arrival> current_;
    std::string bytes_;   // Of its next chunk.
    std::string listed_;  // Or the digests of its chunks.
    std::vector<Upload> recorded_;
  };

  BlobIntake(PackStore& store, Holds& holds, Uploads& uploads)
      : store_(store), holds_(holds), uploads_(uploads) {}

  // From where a stream could carry on with this blob.
  int64_t ResumeOffset(const Sender& sender, const std::string& digest);

  // See BlobService.
  absl::StatusOr<v1::SignPackResponse> SignPack(
      const Sender& sender, const v1::SignPackRequest& request);
  absl::Status CommitPack(const Sender& sender, PackId id);

 private:
  struct SignedPack {
    std::string owner;
    JobId job = {};
    PackRecord record;
    absl::Time time;  // By the steady clock.
  };

  absl::Status CheckPack(PackId id, const PackRecord& record) const;

  PackStore& store_;
  Holds& holds_;
  Uploads& uploads_;
  absl::Mutex mutex_;
  // By owner and digest.
  std::map<std::pair<std::string, std::string>, Arrival> broken_
      ABSL_GUARDED_BY(mutex_);
  std::map<PackId, SignedPack> signed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_BLOB_INTAKE_H_
