#ifndef MUSTER_SCHEDULER_AGENTS_TRACKER_H_
#define MUSTER_SCHEDULER_AGENTS_TRACKER_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "scheduler/agents/messages.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// Knows which nodes have a folder or are fetching it, and tells each newcomer
// whom to ask. Those that fetch together form a chain, so that every link
// carries the folder once. It is all in memory, and only ever advice. Safe for
// any number of threads.
class Tracker {
 public:
  void Connect(StreamId stream, const wire::Hello& hello);
  void Disconnect(StreamId stream);
  void NoteCached(StreamId stream, const wire::Health& health);

  wire::FindPeersResponse FindPeers(const std::string& node,
                                    const std::string& folder);
  // Whether another node keeps its environments at the same path.
  bool HasTwin(const std::string& node) const;

  // For a folder that a job needs, and that its row does not name.
  void Grant(JobId job, const std::string& folder);
  bool IsGranted(JobId job, const std::string& folder) const;

  // The jobs that are next in line, with their nodes.
  void SetNextInLine(std::set<std::pair<JobId, std::string>> places);
  bool IsNextInLine(JobId job, const std::string& node) const;

 private:
  struct Peer {
    StreamId stream = {};
    std::string host;
    wire::PeerEndpoint endpoint;
    std::string environments_directory;
    std::set<std::string> cached;
  };

  mutable absl::Mutex mutex_;
  std::map<StreamId, std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Peer> peers_ ABSL_GUARDED_BY(mutex_);
  // By folder: the nodes, in the order in which they first asked.
  std::map<std::string, std::vector<std::string>> chains_
      ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<JobId, std::string>> grants_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<JobId, std::string>> next_in_line_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_TRACKER_H_
