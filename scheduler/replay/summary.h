#ifndef MUSTER_SCHEDULER_REPLAY_SUMMARY_H_
#define MUSTER_SCHEDULER_REPLAY_SUMMARY_H_

#include <map>
#include <string>

#include "scheduler/replay/replay.h"

namespace muster::scheduler {

// In seconds. A percentile is the least value that so many jobs do not exceed.
struct Spread {
  double mean = 0;
  double median = 0;
  double p99 = 0;
  double p999 = 0;
  double max = 0;
};

// Of the jobs that ran to their end.
struct Figures {
  int64_t jobs = 0;
  int64_t preemptions = 0;
  int64_t resizes = 0;
  Spread completion;  // From the submission.
  Spread wait;  // That, less the job's duration; below 0 for a job that grew.
};

struct Summary {
  Figures all;
  std::map<std::string, Figures> queues;
  int64_t left_out = 0;
  int64_t nodes = 0;
  int64_t gpus = 0;
  // From the first submission to the last end, and the part of the GPUs that
  // was held then.
  double span_seconds = 0;
  double utilisation = 0;
  // Nodes that are not pools' are paid for during all of that time.
  double node_hours_paid = 0;
  double gpu_hours_paid = 0;
  double gpu_hours_held = 0;
};

Summary Summarise(const Workload& workload, const Replay& replay);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_SUMMARY_H_
