#ifndef MUSTER_AGENT_SUPERVISOR_STACK_TAKER_H_
#define MUSTER_AGENT_SUPERVISOR_STACK_TAKER_H_

#include <chrono>
#include <deque>
#include <span>

#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// In the environment of a task's processes where the kernel lets only a process
// that they name read them: the supervisor's pid, for PR_SET_PTRACER.
inline constexpr char kPtracerVariable[] = "MUSTER_PTRACER";
bool NeedsPtracer();

// Runs muster-stacks on a task's processes, as their owner and one at a time.
// That program appends to the task's log of stacks.
class StackTaker {
 public:
  struct Order {
    bool operator==(const Order&) const = default;

    // As in muster.agent.v1.StackCapture.
    enum class Occasion : uint8_t { kAsked, kStall, kLimit };
    Occasion occasion = Occasion::kAsked;
    std::chrono::milliseconds watch_for = {};
  };

  void Want(const Order& order);
  bool CanStart() const { return pid_ == 0 && !orders_.empty(); }
  absl::Status Start(const TaskDirectory& directory, const Launch& launch,
                     std::span<const RankedProcess> processes);
  // Returns whether that was the program.
  bool Reaped(pid_t pid);
  pid_t pid() const { return pid_; }  // 0 if it does not run.

 private:
  std::deque<Order> orders_;
  pid_t pid_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_STACK_TAKER_H_
