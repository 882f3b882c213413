#include "common/rpc/upload.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"

namespace muster {
namespace {

constexpr size_t kDigestsPerCall = 20'000;

absl::StatusOr<std::vector<std::string>> FindMissing(
    const Connection& connection, v1::BlobService::Stub& stub,
    const LocalTree& tree) {
  std::vector<std::string> digests;
  digests.reserve(tree.sources.size() + 1);
  for (const auto& [digest, source] : tree.sources) digests.push_back(digest);
  digests.push_back(tree.digest);

  std::vector<std::string> missing;
  for (auto next = digests.begin(); next != digests.end();) {
    const auto end = std::ranges::next(next, kDigestsPerCall, digests.end());
    v1::FindMissingBlobsRequest request;
    request.mutable_digests()->Add(next, end);
    v1::FindMissingBlobsResponse response;
    RETURN_IF_ERROR(FromGrpc(stub.FindMissingBlobs(
        connection.NewCall(absl::Minutes(1)).get(), request, &response)));
    missing.insert(missing.end(), response.digests().begin(),
                   response.digests().end());
    next = end;
  }
  return missing;
}

// The scheduler knows a blob that did not match only by its digest.
absl::Status NameChangedFile(const absl::Status& status,
                             const LocalTree& tree) {
  if (!absl::IsDataLoss(status)) return status;
  for (const auto& [digest, source] : tree.sources) {
    if (absl::StrContains(status.message(), digest)) {
      return absl::DataLossError(
          absl::StrCat(source.native(),
                       " changed while it was being sent; try again, or leave "
                       "it out in .musterignore"));
    }
  }
  return status;
}

}  // namespace

absl::Status UploadTree(const Connection& connection, const LocalTree& tree,
                        const UploadProgress& progress) {
  v1::BlobService::Stub stub(connection.channel());
  ASSIGN_OR_RETURN(const std::vector<std::string> missing,
                   FindMissing(connection, stub, tree));
  if (missing.empty()) return absl::OkStatus();
  int64_t total_bytes = 0;
  for (const std::string& digest : missing) {
    const auto source = tree.sources.find(digest);
    total_bytes += source == tree.sources.end() ? std::ssize(tree.manifest)
                                                : SizeOrZero(source->second);
  }

  // No deadline fits every size; keepalive ends the call if the peer is gone.
  const auto call = connection.NewCall(absl::InfiniteDuration());
  v1::UploadBlobsResponse response;
  const auto stream = stub.UploadBlobs(call.get(), &response);
  int64_t sent_bytes = 0;
  bool stream_ended = false;
  BlobSender sender([&](BlobSender::Chunks chunks) {
    v1::UploadBlobsRequest request;
    *request.mutable_chunks() = std::move(chunks);
    stream_ended = !stream->Write(request);
    for (const v1::BlobChunk& chunk : request.chunks())
      sent_bytes += std::ssize(chunk.data());
    if (progress) progress(std::min(sent_bytes, total_bytes), total_bytes);
    return stream_ended ? absl::UnavailableError("the upload broke off")
                        : absl::OkStatus();
  });
  absl::Status sent;
  for (const std::string& digest : missing) {
    const auto source = tree.sources.find(digest);
    sent = source == tree.sources.end()
               ? sender.AddBytes(digest, tree.manifest)
               : sender.AddFile(digest, source->second);
    if (!sent.ok()) break;
  }
  if (sent.ok()) sent = sender.Flush();

  if (sent.ok()) stream->WritesDone();
  if (!sent.ok() && !stream_ended) call->TryCancel();
  const absl::Status finished =
      NameChangedFile(FromGrpc(stream->Finish()), tree);
  return sent.ok() || (stream_ended && !finished.ok()) ? finished : sent;
}

}  // namespace muster
