#ifndef MUSTER_AGENT_EXEC_STEP_BOARD_H_
#define MUSTER_AGENT_EXEC_STEP_BOARD_H_

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "muster/steps/v1/steps.pb.h"

namespace muster::agent {

// Which of a job's CPUs and GPUs its steps hold.
class StepBoard {
 public:
  // `gpus` has a count for each node.
  StepBoard(int cpus_per_node, std::span<const int> gpus);

  // Whether it would fit with no other step there.
  bool CouldEverTake(const steps::v1::OpenStepRequest& request) const;
  // Unset while there is no room.
  std::optional<steps::v1::OpenStepResponse> Take(
      const steps::v1::OpenStepRequest& request);
  void GiveBack(const steps::v1::OpenStepRequest& request,
                const steps::v1::OpenStepResponse& step);

 private:
  struct Room {
    int cpus = 0;
    std::set<int> gpus;
  };

  static std::optional<steps::v1::OpenStepResponse> Place(
      const steps::v1::OpenStepRequest& request,
      const std::vector<Room>& rooms);

  std::vector<Room> all_;
  std::vector<Room> free_;
  int next_step_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_STEP_BOARD_H_
