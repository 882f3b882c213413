#ifndef MUSTER_COMMON_RPC_PACK_SENDER_H_
#define MUSTER_COMMON_RPC_PACK_SENDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files/chunks.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"

namespace muster {

// Sends blobs of at most a chunk's size, on one thread: straight to the
// cluster's bucket if `is_direct` and this machine can reach it, and otherwise
// on a stream to the scheduler. DATA_LOSS, with its digest, for a blob whose
// bytes do not match.
class PackSender {
 public:
  PackSender(const Connection& connection, bool is_direct)
      : connection_(connection),
        stub_(connection.channel()),
        is_direct_(is_direct) {}
  PackSender(const PackSender&) = delete;
  PackSender& operator=(const PackSender&) = delete;
  ~PackSender();

  absl::Status Add(const std::string& digest, std::string_view bytes);
  // What was added since the last call must fit into a pack.
  absl::Status EndPack();
  // Makes a large blob of chunks that are stored already.
  absl::Status Join(const std::string& digest, const DigestList& chunks);
  // All is stored when it succeeds.
  absl::Status Finish();

 private:
  // Returns false if the bucket cannot be used from here.
  absl::StatusOr<bool> PutPack();
  absl::Status AddToStream(const std::string& digest, std::string_view bytes,
                           bool is_list_of_chunks = false);
  absl::Status Write();

  const Connection& connection_;
  v1::BlobService::Stub stub_;
  bool is_direct_;

  v1::SignPackRequest pack_;
  std::string pack_bytes_;

  std::unique_ptr<grpc::ClientContext> call_;
  std::unique_ptr<grpc::ClientWriter<v1::UploadBlobsRequest>> stream_;
  v1::UploadBlobsRequest request_;
  int64_t request_bytes_ = 0;
  v1::UploadBlobsResponse response_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_PACK_SENDER_H_
