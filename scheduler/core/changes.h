// What comes out of the core: rows to store, and orders to send once they are.

#ifndef MUSTER_SCHEDULER_CORE_CHANGES_H_
#define MUSTER_SCHEDULER_CORE_CHANGES_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/account.h"
#include "scheduler/core/job.h"
#include "scheduler/core/node.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {

struct Peer {
  std::string name;
  std::string address;
  int first_port = 0;
  int processes = 1;
};

// A task that should exist.
struct Assignment {
  TaskId id;
  Goal goal = Goal::kPrepare;
  std::shared_ptr<const JobSpec> spec;
  std::string owner;
  absl::Time submit_time;
  TaskAllocation allocation;
  int num_nodes = 1;
  int world_size = 1;
  int first_rank = 0;
  std::string master_address;
  int master_port = 0;
  std::optional<Checkpoint> resume_from;
  std::optional<Save> restore;
  JobId folder_id = {};
  int64_t save_round = 0;
  int64_t stacks_round = 0;
  absl::Duration longest_silence;
  std::optional<Element> element;
  std::vector<Peer> peers;  // Only for a job that reserves ports.
};

// For one agent.
struct Orders {
  StreamId stream_id = {};
  int64_t revision = 0;  // Counts the stream's orders, from 1.
  // `assignments` are all of the node's tasks, not just those that changed.
  bool complete = false;
  std::vector<Assignment> assignments;
  std::vector<TaskId> released;
};

struct Changes {
  bool HasRows() const {
    return !jobs.empty() || !relabelled_jobs.empty() || !nodes.empty() ||
           !forgotten_nodes.empty() || !queues.empty() ||
           !removed_queues.empty() || !users.empty() || ConcernsPools();
  }
  bool ConcernsPools() const {
    return !pools.empty() || !removed_pools.empty() || !machines.empty();
  }

  std::vector<Job> jobs;
  std::vector<Job> relabelled_jobs;  // These ended earlier.
  std::vector<NodeRecord> nodes;
  std::vector<std::string> forgotten_nodes;
  std::vector<QueueRecord> queues;
  std::vector<std::string> removed_queues;
  std::vector<UserRecord> users;
  std::vector<PoolRecord> pools;
  std::vector<std::string> removed_pools;
  std::vector<PoolMachine> machines;  // In order, since one may be there twice.
  std::vector<Orders> orders;
};

// All that the core needs to carry on after a restart.
struct SavedState {
  JobId last_job_id = {};
  std::vector<Job> live_jobs;
  std::vector<NodeRecord> nodes;
  std::vector<QueueRecord> queues;
  std::vector<UserRecord> users;
  std::vector<PoolRecord> pools;
  std::vector<PoolMachine> machines;  // Those that have not ended.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CHANGES_H_
