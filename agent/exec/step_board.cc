#include "agent/exec/step_board.h"

#include <algorithm>

namespace muster::agent {

StepBoard::StepBoard(int cpus_per_node, std::span<const int> gpus) {
  for (const int count : gpus) {
    Room& room = all_.emplace_back(cpus_per_node);
    for (int place = 0; place < count; ++place) room.gpus.insert(place);
  }
  free_ = all_;
}

bool StepBoard::CouldEverTake(const steps::v1::OpenStepRequest& request) const {
  return Place(request, all_).has_value();
}

std::optional<steps::v1::OpenStepResponse> StepBoard::Take(
    const steps::v1::OpenStepRequest& request) {
  std::optional<steps::v1::OpenStepResponse> step =
      Place(request, request.overlap() ? all_ : free_);
  if (!step) return step;
  step->set_step(next_step_++);
  for (int i = 0; !request.overlap() && i < step->parts_size(); ++i) {
    Room& room = free_[step->parts(i).node()];
    room.cpus -= request.tasks(i) * request.cpus_per_task();
    for (const int gpu : step->parts(i).gpus()) room.gpus.erase(gpu);
  }
  return step;
}

void StepBoard::GiveBack(const steps::v1::OpenStepRequest& request,
                         const steps::v1::OpenStepResponse& step) {
  for (int i = 0; !request.overlap() && i < step.parts_size(); ++i) {
    Room& room = free_[step.parts(i).node()];
    room.cpus += request.tasks(i) * request.cpus_per_task();
    room.gpus.insert(step.parts(i).gpus().begin(), step.parts(i).gpus().end());
  }
}

std::optional<steps::v1::OpenStepResponse> StepBoard::Place(
    const steps::v1::OpenStepRequest& request, const std::vector<Room>& rooms) {
  steps::v1::OpenStepResponse step;
  for (const int node : request.nodes()) {
    if (step.parts_size() == request.tasks_size()) break;
    if (node < 0 || node >= std::ssize(rooms)) continue;
    const int64_t tasks = request.tasks(step.parts_size());
    const int64_t gpus = std::max<int64_t>(request.gpus_per_node(),
                                           tasks * request.gpus_per_task());
    if (rooms[node].cpus < tasks * request.cpus_per_task() ||
        std::ssize(rooms[node].gpus) < gpus)
      continue;
    steps::v1::OpenStepResponse::Part& part = *step.add_parts();
    part.set_node(node);
    part.mutable_gpus()->Add(rooms[node].gpus.begin(),
                             std::next(rooms[node].gpus.begin(), gpus));
  }
  return step.parts_size() == request.tasks_size() ? std::optional(step)
                                                   : std::nullopt;
}

}  // namespace muster::agent
