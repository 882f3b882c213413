#include "agent/transfer/download.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_replace.h"
#include "agent/transfer/calls.h"
#include "agent/transfer/drafts.h"
#include "common/base/status.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/s3/s3.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

// Each has one batch on its way, by which a node trails the one that feeds it.
constexpr size_t kDownloadThreads = 4;
// An object store is slower to begin.
constexpr size_t kThreadsForBucket = 8;

absl::Status GetAll(const v1::FetchBlobsResponse& response, std::string& bytes,
                    const Interrupted& interrupted) {
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  for (const muster::v1::SignedUrl& url : response.urls())
    RETURN_IF_ERROR(s3->Get(SignedUrl::Of(url), bytes, interrupted));
  return absl::OkStatus();
}

}  // namespace

absl::Status Download::Run(bool is_in_bucket, const Interrupted& interrupted) {
  const std::vector<Drafts::Batch> batches = drafts_.Plan(kMostBlobsInPack);
  return ForEachInParallel(
      batches.size(),
      is_in_bucket && !peers_.HasAny() ? kThreadsForBucket : kDownloadThreads,
      interrupted,
      [&](size_t number, std::string& buffer, const Interrupted& stopped) {
        return FetchBatch(batches[number], buffer, stopped);
      });
}

absl::Status Download::FetchBatch(const Drafts::Batch& planned,
                                  std::string& bytes,
                                  const Interrupted& interrupted) {
  Drafts::Batch batch;
  for (const Drafts::Piece& piece : planned) {
    ASSIGN_OR_RETURN(const bool was_here, drafts_.TakeFromDisk(piece, bytes));
    if (!was_here) batch.push_back(piece);
  }
  if (batch.empty()) return absl::OkStatus();
  if (!AskPeers(batch, bytes, interrupted))
    RETURN_IF_ERROR(NameLostBlob(AskStore(batch, bytes, interrupted), batch));
  std::string_view rest = bytes;
  for (const Drafts::Piece& piece : batch) {
    RETURN_IF_ERROR(drafts_.Write(piece, rest.substr(0, piece.size_bytes)));
    rest.remove_prefix(piece.size_bytes);
  }
  return absl::OkStatus();
}

bool Download::AskPeers(const Drafts::Batch& batch, std::string& bytes,
                        const Interrupted& interrupted) {
  if (!peers_.HasAny()) return false;
  v1::FetchRangesRequest request;
  request.set_folder(folder_);
  for (const Drafts::Piece& piece : batch) {
    v1::BlobRange& range = *request.add_ranges();
    range.set_digest(drafts_.blob(piece).digest);
    range.set_offset(piece.offset);
    range.set_size_bytes(piece.size_bytes);
  }
  return peers_.Fetch(
      std::move(request), bytes, [&] { return IsRight(batch, bytes); },
      interrupted);
}

absl::Status Download::AskStore(const Drafts::Batch& batch, std::string& bytes,
                                const Interrupted& interrupted) {
  v1::FetchBlobsRequest request;
  for (const Drafts::Piece& piece : batch)
    request.add_digests(drafts_.DigestOfPiece(piece));
  for (const bool checks : {misses_bucket_.load(), true}) {
    request.set_checks(checks);
    RETURN_IF_ERROR(Ask(request, bytes, interrupted));
    if (IsRight(batch, bytes)) return absl::OkStatus();
  }
  return absl::UnavailableError("files were damaged on their way here");
}

absl::Status Download::Ask(const v1::FetchBlobsRequest& request,
                           std::string& bytes, const Interrupted& interrupted) {
  const auto call = scheduler_.NewCall(absl::Minutes(5));
  v1::AgentService::Stub stub(scheduler_.channel());
  v1::FetchBlobsResponse response;
  RETURN_IF_ERROR(AwaitCall(*call, interrupted, [&](CallDone done) {
    stub.async()->FetchBlobs(call.get(), &request, &response, std::move(done));
  }));
  absl::CopyCordToString(response.data(), &bytes);
  if (response.urls().empty()) return absl::OkStatus();
  // After any other failure the bytes are short, and so are asked for again.
  const absl::Status got = GetAll(response, bytes, interrupted);
  if (absl::IsCancelled(got)) return got;
  // An object may have been packed anew since it was signed for.
  if (!got.ok() && !absl::IsNotFound(got) && !misses_bucket_.exchange(true))
    LOG(WARNING) << "Fetching files through the scheduler, not from the "
                    "cluster's bucket: "
                 << got.message();
  return absl::OkStatus();
}

bool Download::IsRight(const Drafts::Batch& batch,
                       std::string_view bytes) const {
  Hasher hasher;
  for (const Drafts::Piece& piece : batch) {
    if (std::ssize(bytes) < piece.size_bytes) return false;
    hasher.Add(bytes.substr(0, piece.size_bytes));
    if (hasher.Finish() != drafts_.DigestOfPiece(piece)) return false;
    bytes.remove_prefix(piece.size_bytes);
  }
  return true;
}

// A manifest knows nothing of chunks.
absl::Status Download::NameLostBlob(const absl::Status& status,
                                    const Drafts::Batch& batch) const {
  if (!absl::IsDataLoss(status)) return status;
  std::string message(status.message());
  for (const Drafts::Piece& piece : batch)
    absl::StrReplaceAll(
        {{drafts_.DigestOfPiece(piece), drafts_.blob(piece).digest}}, &message);
  return absl::DataLossError(message);
}

}  // namespace muster::agent
