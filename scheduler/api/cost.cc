#include "scheduler/api/cost.h"

#include <algorithm>

#include "scheduler/policy/growth.h"

namespace muster::scheduler {
namespace {

// Unlike what a task gets, this is known before it is placed.
double HourlyOn(const Pool& pool, const Demand& demand) {
  const Slot& slot = pool.slots.front();
  const int gpus_of_node = std::max(1, MostGpus(demand, slot, slot.usable));
  const int nodes = HasFlexibleNodeCount(demand)
                        ? (demand.gpus + gpus_of_node - 1) / gpus_of_node
                        : std::max(demand.nodes, 1);
  const int64_t millicpus = demand.millicpus > 0
                                ? demand.millicpus
                                : int64_t{1000} * demand.ProcessesFor(0);
  const bool takes_all =
      demand.exclusive || (demand.gpus == 0 && !pool.KnowsCpus());
  if (takes_all || demand.gpus == 0)
    return pool.price * nodes * PartOfPrice(slot.info, takes_all, 0, millicpus);
  return pool.price * static_cast<double>(demand.Milligpus()) /
         std::max(slot.usable.Milligpus(), 1);
}

void SetHourly(const Job& job, double hourly, v1::Cost& cost) {
  const JobSpec& spec = *job.spec;
  cost.set_hourly(hourly);
  if (spec.time_limit > absl::ZeroDuration())
    cost.set_at_most(hourly * absl::ToDoubleHours(spec.time_limit) *
                     (1 + spec.message.retries()) *
                     (job.array ? spec.array->size() : 1));
}

}  // namespace

void AddCost(const Job& job, absl::Time now, v1::Job& out) {
  for (const Attempt& attempt : job.attempts) {
    double hourly = 0;
    for (const Task& task : attempt.tasks) {
      if (task.price == 0) continue;
      hourly += task.price;
      const absl::Duration held =
          std::max(task.release_time.value_or(now) - attempt.place_time,
                   absl::ZeroDuration());
      out.mutable_cost()->set_spent(out.cost().spent() +
                                    (task.price * absl::ToDoubleHours(held)));
    }
    if (out.has_cost()) SetHourly(job, hourly, *out.mutable_cost());
  }
}

void AddQuote(const ClusterState& state, const Job& job, v1::Job& out) {
  const Demand& demand = job.spec->demand;
  const Demand& largest =
      job.spec->IsElastic() ? job.spec->larger.back() : demand;
  double hourly = 0;
  for (const auto& [name, pool] : state.pools) {
    if (!pool.slots.empty() &&
        CouldUse(state.queues.at(job.spec->queue), demand, pool.slots.front()))
      hourly = std::max(hourly, HourlyOn(pool, largest));
  }
  if (hourly > 0) SetHourly(job, hourly, *out.mutable_cost());
}

}  // namespace muster::scheduler
