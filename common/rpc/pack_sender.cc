#include "common/rpc/pack_sender.h"

#include <utility>

#include "common/base/status.h"
#include "common/files/blob_reader.h"
#include "common/files/digest.h"
#include "common/files/pieces.h"
#include "common/s3/s3.h"
#include "common/s3/signed_url.h"

namespace muster {

PackSender::~PackSender() {
  if (stream_ == nullptr) return;
  call_->TryCancel();
  stream_->Finish();
}

absl::Status PackSender::Add(const std::string& digest,
                             std::string_view bytes) {
  if (!is_direct_) return AddToStream(digest, bytes);
  // The bucket checks only the whole of a pack.
  if (std::ssize(bytes) < kUnpackedBytes && DigestOf(bytes) != digest)
    return LostBlobError(digest, "not as it was");
  v1::SignPackRequest::Blob& blob = *pack_.add_blobs();
  blob.set_digest(digest);
  blob.set_size_bytes(std::ssize(bytes));
  pack_bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status PackSender::EndPack() {
  if (pack_.blobs().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(is_direct_, PutPack());
  std::string_view rest = pack_bytes_;
  for (const v1::SignPackRequest::Blob& blob : pack_.blobs()) {
    if (is_direct_) break;
    RETURN_IF_ERROR(
        AddToStream(blob.digest(), rest.substr(0, blob.size_bytes())));
    rest.remove_prefix(blob.size_bytes());
  }
  pack_.Clear();
  pack_bytes_.clear();
  return absl::OkStatus();
}

absl::StatusOr<bool> PackSender::PutPack() {
  const absl::StatusOr<const S3Library*> s3 = S3Library::Load();
  if (!s3.ok()) return false;
  pack_.set_digest(pack_.blobs_size() == 1 ? pack_.blobs(0).digest()
                                           : DigestOf(pack_bytes_));
  v1::SignPackResponse signed_pack;
  const absl::Status signing = FromGrpc(stub_.SignPack(
      connection_.NewCall(absl::Minutes(5)).get(), pack_, &signed_pack));
  if (absl::IsFailedPrecondition(signing)) return false;
  RETURN_IF_ERROR(signing);
  if (!(*s3)->Put(SignedUrl::Of(signed_pack.url()), pack_bytes_, nullptr).ok())
    return false;
  v1::CommitPackRequest request;
  request.set_pack(signed_pack.pack());
  v1::CommitPackResponse response;
  RETURN_IF_ERROR(FromGrpc(stub_.CommitPack(
      connection_.NewCall(absl::Minutes(5)).get(), request, &response)));
  return true;
}

absl::Status PackSender::Join(const std::string& digest,
                              const DigestList& chunks) {
  return AddToStream(digest, chunks.bytes(), /*is_list_of_chunks=*/true);
}

absl::Status PackSender::AddToStream(const std::string& digest,
                                     std::string_view bytes,
                                     bool is_list_of_chunks) {
  do {
    const std::string_view part = bytes.substr(0, kPieceBytes);
    bytes.remove_prefix(part.size());
    v1::BlobChunk& piece = *request_.add_chunks();
    piece.set_digest(digest);
    (is_list_of_chunks ? piece.mutable_chunk_digests() : piece.mutable_data())
        ->assign(part);
    piece.set_last(bytes.empty());
    request_bytes_ += std::ssize(part) + std::ssize(digest);
    if (request_bytes_ >= kPieceBytes) RETURN_IF_ERROR(Write());
  } while (!bytes.empty());
  return absl::OkStatus();
}

absl::Status PackSender::Write() {
  if (stream_ == nullptr) {
    // No deadline fits every size; keepalive ends the call if the peer is gone.
    call_ = connection_.NewCall(absl::InfiniteDuration());
    stream_ = stub_.UploadBlobs(call_.get(), &response_);
  }
  const bool written = stream_->Write(request_);
  request_.Clear();
  request_bytes_ = 0;
  if (written) return absl::OkStatus();
  RETURN_IF_ERROR(FromGrpc(std::exchange(stream_, nullptr)->Finish()));
  return absl::UnavailableError("the upload broke off");
}

absl::Status PackSender::Finish() {
  if (!request_.chunks().empty()) RETURN_IF_ERROR(Write());
  if (stream_ == nullptr) return absl::OkStatus();
  stream_->WritesDone();
  return FromGrpc(std::exchange(stream_, nullptr)->Finish());
}

}  // namespace muster
