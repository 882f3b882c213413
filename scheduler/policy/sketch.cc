#include "scheduler/policy/sketch.h"

#include <algorithm>

namespace muster::scheduler {

void Sketch::Take(const Contender& contender, std::span<const Spot> spots) {
  for (const auto& [node, part] : spots) freed_[node] -= part;
  Charge(*contender.spec, *contender.queue, *contender.user,
         contender.demand().Milligpus(), 1);
  if (contender.array_use != nullptr) ++charged_[contender.array_use].jobs;
}

Room Sketch::RoomOn(const Node& node) const {
  Room room = node.free;
  if (const auto freed = freed_.find(&node); freed != freed_.end())
    room += freed->second;
  return room;
}

Use Sketch::ChangeOf(const Use& account) const {
  const auto change = charged_.find(&account);
  return change == charged_.end() ? Use() : change->second;
}

void Sketch::Move(const Running& running, int sign) {
  if (sign < 0) {
    released_.insert(&running);
  } else {
    released_.erase(&running);
  }
  for (const Node* node : running.nodes) {
    const Room& held =
        std::ranges::find(node->holders, &running, &Holder::running)->room;
    sign < 0 ? freed_[node] += held : freed_[node] -= held;
  }
  Charge(*running.job->spec, *running.queue, *running.user,
         sign * running.milligpus, 0);
}

void Sketch::Charge(const JobSpec& spec, const Queue& queue, const User& user,
                    int64_t milligpus, int jobs) {
  charged_[&user.use].Add(spec, milligpus, jobs);
  charged_[&queue.use].Add(spec, milligpus, jobs);
  if (!queue.gpus) charged_[&state_->common_use].Add(spec, milligpus, jobs);
}

}  // namespace muster::scheduler
