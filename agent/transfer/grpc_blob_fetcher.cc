#include "agent/transfer/grpc_blob_fetcher.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/blob_fetcher.h"
#include "agent/transfer/bucket_download.h"
#include "agent/transfer/calls.h"
#include "agent/transfer/download.h"
#include "agent/transfer/drafts.h"
#include "agent/transfer/offers.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

constexpr size_t kBlobsInDescription = 20'000;
// Less comes from the scheduler sooner than a peer is found.
constexpr int64_t kBytesWorthPeers = 32 * kMiB;

// Keeps what has come, also after a failure, so that the next try need not
// fetch it again. Only a task that is stopping does not wait for the disk.
absl::Status Conclude(Drafts& drafts, absl::Status status) {
  if (!absl::IsCancelled(status)) status.Update(drafts.Commit());
  drafts.Close(
      /*keeps_parts=*/absl::IsUnavailable(status) || absl::IsCancelled(status));
  return status;
}

class GrpcBlobFetcher final : public BlobFetcher {
 public:
  GrpcBlobFetcher(Connection scheduler, std::string node, Offers* offers)
      : scheduler_(std::move(scheduler)),
        node_(std::move(node)),
        offers_(offers) {}

  absl::StatusOr<muster::v1::Manifest> FetchManifest(
      const std::string& digest, const BlobStore& into,
      const Interrupted& interrupted) override {
    const absl::Status fetched =
        Fetch({.manifest = muster::v1::Manifest::default_instance(),
               .digests = {digest},
               .into = into},
              interrupted)
            .status();
    if (absl::IsDataLoss(fetched))
      return absl::DataLossError(absl::StrCat(
          "the scheduler's copy of its list of files cannot be used, since ",
          fetched.message(),
          "; to repair it, add or submit that folder again"));
    RETURN_IF_ERROR(fetched);
    return into.ReadManifest(digest);
  }

  absl::StatusOr<std::shared_ptr<Offer>> Fetch(
      const Order& order, const Interrupted& interrupted) override {
    if (order.digests.empty()) return nullptr;
    if (order.manifest.has_bucket()) {
      Drafts drafts(order.into, ObjectsOf(order));
      RETURN_IF_ERROR(Conclude(drafts, DownloadObjects(scheduler_, node_, order,
                                                       drafts, interrupted)));
      return nullptr;
    }
    absl::StatusOr<std::shared_ptr<Offer>> offer = FetchOwn(order, interrupted);
    RETURN_IF_ERROR(NameLostFile(offer.status(), order.manifest));
    return offer;
  }

 private:
  struct Description {
    std::vector<Drafts::Blob> blobs;
    bool is_in_bucket = false;
  };

  absl::StatusOr<std::shared_ptr<Offer>> FetchOwn(
      const Order& order, const Interrupted& interrupted) const {
    ASSIGN_OR_RETURN(Description description,
                     Describe(order.digests, interrupted));
    const auto drafts =
        std::make_shared<Drafts>(order.into, std::move(description.blobs));
    std::shared_ptr<Offer> offer;
    v1::FindPeersResponse peers;
    if (offers_ != nullptr && order.job != 0 &&
        drafts->total_bytes() >= kBytesWorthPeers) {
      // First, since the next node may be told of this one at once.
      offer = std::make_shared<Offer>(order.manifest, order.into, order.owner,
                                      drafts);
      offers_->Add(order.folder, offer);
      peers = FindPeers(order, interrupted);
    }
    RETURN_IF_ERROR(Conclude(
        *drafts, Download(scheduler_, *drafts, order.folder, std::move(peers))
                     .Run(description.is_in_bucket, interrupted)));
    return offer;
  }

  absl::StatusOr<Description> Describe(std::span<const std::string> digests,
                                       const Interrupted& interrupted) const {
    Description description;
    v1::AgentService::Stub stub(scheduler_.channel());
    while (!digests.empty()) {
      const auto some =
          digests.first(std::min(digests.size(), kBlobsInDescription));
      digests = digests.subspan(some.size());
      v1::DescribeBlobsRequest request;
      request.mutable_digests()->Add(some.begin(), some.end());
      const auto call = scheduler_.NewCall(absl::Minutes(5));
      v1::DescribeBlobsResponse response;
      RETURN_IF_ERROR(AwaitCall(*call, interrupted, [&](CallDone done) {
        stub.async()->DescribeBlobs(call.get(), &request, &response,
                                    std::move(done));
      }));
      description.is_in_bucket = response.is_in_bucket();
      for (int i = 0; i < response.blobs_size(); ++i) {
        const v1::DescribeBlobsResponse::Blob& blob = response.blobs(i);
        description.blobs.push_back({some[i], blob.size_bytes(),
                                     DigestList(blob.chunk_digests()),
                                     blob.is_unchecked()});
      }
    }
    return description;
  }

  // None if the scheduler does not say: a peer is never needed.
  v1::FindPeersResponse FindPeers(const Order& order,
                                  const Interrupted& interrupted) const {
    v1::FindPeersRequest request;
    request.set_node(node_);
    request.mutable_folder()->set_job(order.job);
    request.mutable_folder()->set_digest(order.folder);
    const auto call = scheduler_.NewCall(absl::Seconds(10));
    v1::AgentService::Stub stub(scheduler_.channel());
    v1::FindPeersResponse response;
    AwaitCall(*call, interrupted, [&](CallDone done) {
      stub.async()->FindPeers(call.get(), &request, &response, std::move(done));
    }).IgnoreError();
    return response;
  }

  const Connection scheduler_;
  const std::string node_;
  Offers* const offers_;
};

}  // namespace

std::unique_ptr<BlobFetcher> MakeGrpcBlobFetcher(Connection scheduler,
                                                 std::string node,
                                                 Offers* offers) {
  return std::make_unique<GrpcBlobFetcher>(std::move(scheduler),
                                           std::move(node), offers);
}

}  // namespace muster::agent
