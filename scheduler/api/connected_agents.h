#ifndef MUSTER_SCHEDULER_API_CONNECTED_AGENTS_H_
#define MUSTER_SCHEDULER_API_CONNECTED_AGENTS_H_

#include <vector>

#include "muster/v1/cluster_service.pb.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// What the public services need of the connected agents. Safe for any number of
// threads.
class ConnectedAgents {
 public:
  virtual ~ConnectedAgents() = default;

  // Tells them the users' accounts, and drops those whose tokens are gone.
  virtual void OnAccessChanged() = 0;
  // The answer comes in the task's log of stacks, if at all.
  virtual void AskForStacks(StreamId node, TaskId task, bool watch) = 0;
  // Of those that answer in time, in order of name.
  virtual std::vector<muster::v1::Inspection> Inspect() = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_CONNECTED_AGENTS_H_
