#ifndef MUSTER_AGENT_TRANSFER_DOWNLOAD_H_
#define MUSTER_AGENT_TRANSFER_DOWNLOAD_H_

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "agent/transfer/blob_fetcher.h"
#include "agent/transfer/drafts.h"
#include "agent/transfer/peer_sources.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Fills drafts with blobs of the cluster's store, and checks every piece. It
// tries this disk, then other nodes, then the cluster's bucket, and then the
// scheduler.
class Download {
 public:
  // `folder` is the one that the `peers` are for.
  Download(const Connection& scheduler, Drafts& drafts, std::string folder,
           v1::FindPeersResponse peers)
      : scheduler_(scheduler),
        drafts_(drafts),
        folder_(std::move(folder)),
        peers_(std::move(peers)) {}

  absl::Status Run(bool is_in_bucket, const Interrupted& interrupted);

 private:
  absl::Status FetchBatch(const Drafts::Batch& planned, std::string& bytes,
                          const Interrupted& interrupted);
  bool AskPeers(const Drafts::Batch& batch, std::string& bytes,
                const Interrupted& interrupted);
  absl::Status AskStore(const Drafts::Batch& batch, std::string& bytes,
                        const Interrupted& interrupted);
  absl::Status Ask(const v1::FetchBlobsRequest& request, std::string& bytes,
                   const Interrupted& interrupted);
  bool IsRight(const Drafts::Batch& batch, std::string_view bytes) const;
  absl::Status NameLostBlob(const absl::Status& status,
                            const Drafts::Batch& batch) const;

  const Connection& scheduler_;
  Drafts& drafts_;
  const std::string folder_;
  PeerSources peers_;
  std::atomic<bool> misses_bucket_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_DOWNLOAD_H_
