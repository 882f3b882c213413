// Where a thread is, as the author of its program would say it.

#ifndef MUSTER_SCHEDULER_DIAGNOSIS_PLACE_H_
#define MUSTER_SCHEDULER_DIAGNOSIS_PLACE_H_

#include <string>
#include <vector>

#include "muster/agent/v1/agent.pb.h"

namespace muster::scheduler {

using StackCapture = agent::v1::StackCapture;

struct CodePlace {
  enum class Activity : uint8_t { kWorks, kWaitsForRanks, kWaitsForLoader };

  static CodePlace Of(const StackCapture::Thread& thread);

  auto operator<=>(const CodePlace&) const = default;
  bool Waits() const { return activity == Activity::kWaitsForRanks; }
  // "in all_reduce at train.py:88".
  std::string Text() const;

  Activity activity = Activity::kWorks;
  std::string function;  // Empty at the top level of a script.
  // The job's own lines on the stack, the innermost first.
  std::vector<std::string> lines;
};

// Whether it is a DataLoader's worker that is making a batch.
bool IsFetchingBatch(const StackCapture::Thread& thread);

// "rank 3", "ranks 0 and 2", "7 ranks".
std::string NameRanks(const std::vector<int>& ranks);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_DIAGNOSIS_PLACE_H_
