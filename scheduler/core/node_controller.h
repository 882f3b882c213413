#ifndef MUSTER_SCHEDULER_CORE_NODE_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_NODE_CONTROLLER_H_

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/labels.h"
#include "scheduler/core/attempts.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/jobs.h"
#include "scheduler/core/node.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/nodes.h"
#include "scheduler/core/order_queue.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// When most nodes are silent, the fault is more likely ours than theirs.
inline constexpr int kMassSilenceFactor = 3;
// A job that has run to its end needs only its files, so they are waited for.
inline constexpr int kResultsTimeoutFactor = 10;
// Takes what agents report and what admins ask of nodes, and gives up the nodes
// that stay silent.
class NodeController {
 public:
  // What pools need to know of their nodes.
  class Observer {
   public:
    virtual absl::Status CheckIsExpected(const std::string& node) = 0;
    virtual void MarkSlot(std::string_view node, bool has_node) = 0;
    // It has connected, or its health has changed.
    virtual void OnPoolNodeJoined(Node& node) = 0;

   protected:
    ~Observer() = default;
  };

  NodeController(const ClusterState& state, Nodes& nodes, NodeIndex& index,
                 Jobs& jobs, Attempts& attempts, OrderQueue& orders,
                 PassTimer& passes, Timeouts timeouts)
      : state_(state),
        nodes_(nodes),
        index_(index),
        jobs_(jobs),
        attempts_(attempts),
        orders_(orders),
        passes_(passes),
        timeouts_(timeouts) {}

  void set_observer(Observer& observer) { observer_ = &observer; }
  // Once the jobs are loaded. Every node has its whole timeout before it.
  void Load();
  void Expire();
  absl::Duration NextDeadline() const {
    return std::min(silences_.Next(), awaited_results_.Next());
  }

  // UNAVAILABLE if the agent should try again, and ALREADY_EXISTS if not.
  absl::Status Attach(StreamId stream_id, Registration registration);
  void Report(StreamId stream_id, const TaskReport& report);
  void Report(StreamId stream_id, Health health);
  // Silence is not death: the node's tasks stay as they are, until the timeout.
  void Detach(StreamId stream_id);
  // What is left of an offline node's timeout, unless it is lost already.
  std::optional<absl::Duration> TimeoutLeft(const std::string& node) const;

  absl::Status Drain(std::string_view name, std::string words, bool evict);
  absl::Status Resume(std::string_view name);
  // No indices is all of them. No words offers them again.
  absl::Status Withhold(std::string_view name, std::span<const int> indices,
                        const std::optional<std::string>& words);
  // An empty value takes a label off.
  absl::Status Label(std::string_view name, const Labels& labels);
  // For an offline node. With `force`, its tasks count as lost.
  absl::Status Remove(std::string_view name, bool force);
  // For a job whose files do not fit on the scheduler. If it has been cancelled
  // and its processes are gone, it ends without them.
  void StopWaitingForRoom(JobId id);
  // The same without checks. `cause` is why its tasks are lost.
  void Forget(Node& node, const std::string& cause);

 private:
  Node* NodeOf(StreamId stream_id);
  void TakeHealth(Node& node, Health health);
  // Gives up the tasks of a silent node, but for those worth waiting for.
  void GiveUpNode(Node& node, absl::Duration silence);

  const ClusterState& state_;
  Nodes& nodes_;
  NodeIndex& index_;
  Jobs& jobs_;
  Attempts& attempts_;
  OrderQueue& orders_;
  PassTimer& passes_;
  const Timeouts timeouts_;
  Observer* observer_ = nullptr;

  std::map<StreamId, std::string> node_of_stream_;
  Timers<std::string> silences_;  // Of every node that is offline and not lost.
  std::set<std::string> reprieved_;      // Given more time for a mass silence.
  Timers<std::string> awaited_results_;  // By node, of those that are lost.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_NODE_CONTROLLER_H_
