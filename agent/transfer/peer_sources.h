#ifndef MUSTER_AGENT_TRANSFER_PEER_SOURCES_H_
#define MUSTER_AGENT_TRANSFER_PEER_SOURCES_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "agent/transfer/blob_fetcher.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {

// The other nodes that one download asks. It keeps to the first until that
// fails, stalls or sends wrong bytes. Safe for any number of threads.
class PeerSources {
 public:
  explicit PeerSources(v1::FindPeersResponse found)
      : found_(std::move(found)) {}

  bool HasAny() const { return !found_.sources().empty(); }

  // False once no node is left. `is_right` checks the bytes.
  bool Fetch(v1::FetchRangesRequest request, std::string& bytes,
             absl::FunctionRef<bool()> is_right,
             const Interrupted& interrupted);

 private:
  using Source = v1::FindPeersResponse::Source;

  struct Link {
    const Source* source = nullptr;
    std::shared_ptr<grpc::Channel> channel;
  };

  Link Current();
  void Drop(const Link& link, std::string_view reason);

  const v1::FindPeersResponse found_;
  absl::Mutex mutex_;
  int next_ ABSL_GUARDED_BY(mutex_) = 0;
  Link current_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_PEER_SOURCES_H_
