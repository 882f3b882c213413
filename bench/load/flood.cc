#include "bench/load/flood.h"

#include <algorithm>
#include <memory>

#include "common/base/clock.h"
#include "common/base/process.h"
#include "muster/v1/job_service.grpc.pb.h"

namespace muster::bench {
namespace {

struct Call {
  absl::Time start;
  std::unique_ptr<grpc::ClientContext> context;
  v1::SubmitJobResponse one;
  v1::SubmitPipelineResponse several;
  grpc::Status status;
};

// `call` comes back from the queue as its own tag.
void Send(v1::JobService::Stub& stub, grpc::CompletionQueue& queue, Call* call,
          int jobs, absl::FunctionRef<v1::JobSpec()> next_job) {
  if (jobs == 1) {
    v1::SubmitJobRequest request;
    *request.mutable_spec() = next_job();
    request.set_request_id(RandomHex(16));
    stub.AsyncSubmitJob(call->context.get(), request, &queue)
        ->Finish(&call->one, &call->status, call);
    return;
  }
  v1::SubmitPipelineRequest request;
  while (request.specs_size() < jobs) *request.add_specs() = next_job();
  request.set_request_id(RandomHex(16));
  stub.AsyncSubmitPipeline(call->context.get(), request, &queue)
      ->Finish(&call->several, &call->status, call);
}

}  // namespace

absl::StatusOr<std::vector<absl::Duration>> Flood(
    const Connection& connection, const FloodPlan& plan,
    absl::FunctionRef<v1::JobSpec()> next_job) {
  v1::JobService::Stub stub(connection.channel());
  grpc::CompletionQueue queue;
  std::vector<absl::Duration> times;
  absl::Status status;
  absl::Time due = SteadyNow();
  for (int unsent = plan.jobs, open = 0; unsent > 0 || open > 0;) {
    const bool may_send = unsent > 0 && open < plan.in_flight;
    if (const absl::Time now = SteadyNow(); may_send && now >= due) {
      const int jobs = std::min(unsent, plan.per_call);
      Send(stub, queue,
           new Call{.start = plan.interval > absl::ZeroDuration() ? due : now,
                    .context = connection.NewCall(absl::Minutes(2))},
           jobs, next_job);
      unsent -= jobs;
      due += plan.interval;
      ++open;
      continue;
    }
    void* tag = nullptr;
    bool ok = false;
    if (queue.AsyncNext(&tag, &ok,
                        may_send ? DeadlineIn(due - SteadyNow())
                                 : gpr_inf_future(GPR_CLOCK_MONOTONIC)) !=
        grpc::CompletionQueue::GOT_EVENT)
      continue;
    const std::unique_ptr<Call> call(static_cast<Call*>(tag));
    --open;
    times.push_back(SteadyNow() - call->start);
    status.Update(FromGrpc(call->status));
    if (!status.ok()) unsent = 0;
  }
  if (!status.ok()) return status;
  return times;
}

}  // namespace muster::bench
