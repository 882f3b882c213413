#include "scheduler/policy/waiting_lines.h"

#include <tuple>

#include "scheduler/policy/service.h"

namespace muster::scheduler {

WaitingJob Line::WaitingJobFor(const ClusterState& state,
                               const Turn& turn) const {
  return {.id = turn.second,
          .job = &state.jobs.at(turn.second),
          .spec = spec.get(),
          .queue = queue,
          .user = user,
          .array_use = limited_array == JobId{}
                           ? nullptr
                           : &state.array_use.at(limited_array),
          .level = turn.first};
}

bool WaitingLines::Key::operator<(const Key& other) const {
  const auto fields = [](const Key& key) {
    const JobSpec& spec = *key.spec;
    return std::tuple_cat(
        std::tie(spec.queue, key.owner, key.limited_array, spec.priority,
                 spec.preemptible, spec.demand),
        std::tuple(MaxRunTime(spec)));
  };
  return fields(*this) < fields(other);
}

void WaitingLines::Add(const ClusterState& state, const Job& job,
                       absl::Duration since) {
  const JobId limited_array = job.element && job.spec->array->limit() > 0
                                  ? job.element->array
                                  : JobId{};
  Line& line = lines_[{job.spec, job.owner, limited_array}];
  if (line.turns.empty())
    line = {job.spec, &state.queues.at(job.spec->queue),
            &state.users.at(job.owner), limited_array};
  const absl::Duration served = job.TimeServed();
  const Ticket& ticket =
      tickets_[job.id] = {&line,
                          {LevelOf(job.spec->demand, served), job.id},
                          since + OverdueAfter(served)};
  line.turns.insert(ticket.turn);
  line.deadlines.emplace(ticket.deadline, job.id);
}

void WaitingLines::Remove(JobId id) {
  const Ticket ticket = tickets_.extract(id).mapped();
  ticket.line->turns.erase(ticket.turn);
  ticket.line->deadlines.erase({ticket.deadline, id});
}

void WaitingLines::DropEmptyLines() {
  std::erase_if(lines_,
                [](const auto& entry) { return entry.second.turns.empty(); });
}

const WaitingLines::Ticket* WaitingLines::Find(JobId id) const {
  const auto ticket = tickets_.find(id);
  return ticket == tickets_.end() ? nullptr : &ticket->second;
}

}  // namespace muster::scheduler
