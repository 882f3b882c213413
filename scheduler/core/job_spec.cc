#include "scheduler/core/job_spec.h"

#include <algorithm>
#include <utility>

#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::scheduler {
namespace {

// Smaller ones would only keep like jobs from waiting in one line.
constexpr int64_t kLargeInputBytes = 8 * kMiB;

Demand DemandOf(const v1::JobSpec& spec) {
  Demand demand = {
      .gpus = static_cast<int>(std::ceil(spec.gpus())),
      .nodes = spec.nodes(),
      .ddp = spec.ddp() || (spec.mpi() && spec.gpus() >= 1),
      .procs_per_node = spec.procs_per_node(),
      .mpi = spec.mpi(),
      // A tiny request must not round to 0, which means the default.
      .millicpus = std::max<int64_t>(ToThousandths(spec.cpus()),
                                     spec.cpus() > 0 ? 1 : 0),
      .memory_bytes = spec.memory_bytes(),
      .gpu_model = spec.gpu_model(),
      .gpu_memory_bytes = spec.gpu_memory_bytes(),
      .node_labels = {spec.node_labels().begin(), spec.node_labels().end()},
      .only_nodes = {spec.only_nodes().begin(), spec.only_nodes().end()},
      .avoid_nodes = {spec.avoid_nodes().begin(), spec.avoid_nodes().end()},
      .exclusive = spec.exclusive()};
  if (demand.gpus == 1)
    demand.gpu_share = static_cast<int>(ToThousandths(spec.gpus()));
  for (const auto& [name, input] : spec.inputs()) {
    if (input.size_bytes() >= kLargeInputBytes)
      demand.inputs[input.digest()] = input.size_bytes();
  }
  if (!spec.image().empty()) demand.runtimes.insert(kImageRuntime);
  if (!spec.conda_text().empty()) demand.runtimes.insert(kCondaRuntime);
  if (spec.uv()) demand.runtimes.insert(kUvRuntime);
  if (spec.pixi()) demand.runtimes.insert(kPixiRuntime);
  if (demand.runtimes.empty() && !spec.command().empty() &&
      spec.command(0) == kTrainerProgram)
    demand.runtimes.insert(spec.gpus() > 0 ? kGpuTrainerRuntime
                                           : kTrainerRuntime);
  return demand;
}

}  // namespace

JobSpec JobSpec::Of(v1::JobSpec message, std::string account) {
  JobSpec spec = {.priority = message.priority(),
                  .demand = DemandOf(message),
                  .grace = FromMessage(message.grace()),
                  .time_limit = FromMessage(message.time_limit()),
                  .queue = message.queue(),
                  .preemptible = message.preemptible()};
  spec.demand.account = std::move(account);
  for (int gpus = 2 * spec.demand.gpus; gpus > 0 && gpus <= message.max_gpus();
       gpus *= 2)
    spec.larger.emplace_back(spec.demand).gpus = gpus;
  // A schedule is no array, though the jobs that it submits may be.
  if (!message.array().empty() && message.every().empty())
    spec.array = ArrayShape::Parse(message.array()).value();
  spec.message = std::move(message);
  return spec;
}

void JobSpec::SetTimeLimit(absl::Duration limit) {
  time_limit = limit;
  message.clear_time_limit();
  if (limit > absl::ZeroDuration())
    *message.mutable_time_limit() = ToMessage(limit);
}

}  // namespace muster::scheduler
