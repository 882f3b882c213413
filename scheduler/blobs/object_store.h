#ifndef MUSTER_SCHEDULER_BLOBS_OBJECT_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_OBJECT_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/s3/signed_url.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {

// Where packs' bytes lie: a folder, or a bucket. An object never changes. Safe
// for any number of threads.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // It survives a power cut when this returns. `digest` is the bytes' SHA-256,
  // or empty if that is not known.
  virtual absl::Status Put(PackId id, std::string_view bytes,
                           std::string_view digest) = 0;
  // Appends to `bytes`. NOT_FOUND if the object is gone, or too short.
  virtual absl::Status Get(PackId id, int64_t offset, int64_t size_bytes,
                           std::string& bytes) const = 0;
  virtual absl::Status Remove(std::span<const PackId> ids) = 0;
  virtual absl::Status ForEach(
      absl::FunctionRef<void(PackId, int64_t size_bytes)> visit) const = 0;

  // The rest is for buckets, whose objects others can reach for themselves.
  class Signer {
   public:
    virtual const std::string& url() const = 0;
    // Whether objects can be written, as of now.
    virtual absl::Status Probe() = 0;
    // How the last transfer ended.
    virtual absl::Status LastResult() const = 0;
    // Whether the bucket holds senders to the digest that was signed.
    virtual bool ChecksPuts() = 0;
    virtual SignedUrl SignGet(PackId id, int64_t offset,
                              int64_t size_bytes) const = 0;
    virtual SignedUrl SignPut(PackId id, int64_t size_bytes,
                              std::string_view digest) const = 0;
    // NOT_FOUND if it has not been sent.
    virtual absl::Status Check(PackId id) const = 0;

   protected:
    ~Signer() = default;
  };
  virtual Signer* signer() { return nullptr; }
};

// An object's path in either kind of store. Those of one hour share a folder.
std::string NameOfPack(PackId id);
std::optional<PackId> PackOfName(std::string_view name);

// A folder of objects has this file, which says that they are the cluster's.
inline constexpr char kPacksMarker[] = "format";
inline constexpr char kPacksFormat[] = "1\n";

// Makes the folder if need be.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenFolderStore(const Path& root);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_OBJECT_STORE_H_
