#include "scheduler/agents/agent_service.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"
#include "scheduler/agents/messages.h"
#include "scheduler/agents/save_calls.h"
#include "scheduler/agents/task_calls.h"
#include "scheduler/api/call.h"
#include "scheduler/api/folders.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {
namespace {

// The control stream is served by callbacks; the calls that wait for the disk
// get a thread each.
class AgentService final : public wire::AgentService::WithCallbackMethod_Attach<
                               wire::AgentService::Service> {
 public:
  AgentService(const Backend& backend, AgentHub& hub, Tunnels& tunnels,
               TrialWatcher& trials, RunningJobs& jobs)
      : backend_(backend),
        hub_(hub),
        tunnels_(tunnels),
        trials_(trials),
        jobs_(jobs) {}

  AgentHub::Reactor* Attach(grpc::CallbackServerContext* context) override {
    // A token that was revoked just now is no node's.
    return hub_.Accept(backend_.engine,
                       CallerOf(backend_, *context).value_or(Caller()));
  }

  grpc::Status FetchBlobs(
      grpc::ServerContext* /*context*/, const wire::FetchBlobsRequest* request,
      grpc::ServerWriter<wire::FetchBlobsResponse>* writer) override {
    return ToGrpc(backend_.files.AfterRead(SendBlobs(*request, *writer)));
  }

  grpc::Status AppendLogs(grpc::ServerContext* context,
                          const wire::AppendLogsRequest* request,
                          wire::AppendLogsResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return StoreLogs(caller, *request, *response);
    });
  }

  grpc::Status OfferPart(grpc::ServerContext* context,
                         const wire::OfferPartRequest* request,
                         wire::OfferPartResponse* /*response*/) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       RequireLive(caller, FromWire(request->task())));
      return scheduler::OfferPart(backend_, *job, *request);
    });
  }

  grpc::Status StoreOutputs(grpc::ServerContext* context,
                            const wire::StoreOutputsRequest* request,
                            wire::StoreOutputsResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       RequireLive(caller, FromWire(request->task()),
                                   /*or_given_up=*/true));
      ASSIGN_OR_RETURN(*response->mutable_outputs_digest(),
                       scheduler::StoreOutputs(backend_, *job, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status FindOutputs(grpc::ServerContext* context,
                           const wire::FindOutputsRequest* request,
                           wire::FindOutputsResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       RequireLive(caller, FromWire(request->task())));
      // A digest is all that it takes for a node to fetch a folder.
      if (std::ranges::none_of(job->spec->inputs, [&](const auto& input) {
            return Number(input.second.job) == request->job();
          }))
        return absl::PermissionDeniedError(
            "the task does not take that job's outputs");
      ASSIGN_OR_RETURN(*response->mutable_digest(),
                       OutputsAsInput(backend_, request->job(), request->path(),
                                      job->owner));
      return absl::OkStatus();
    });
  }

  grpc::Status ReadSecrets(grpc::ServerContext* context,
                           const wire::ReadSecretsRequest* request,
                           wire::ReadSecretsResponse* response) override {
    return ForTask(*context, *request, *response, scheduler::ReadSecrets);
  }

  grpc::Status PinEnvironment(grpc::ServerContext* context,
                              const wire::PinEnvironmentRequest* request,
                              wire::PinEnvironmentResponse* response) override {
    return ForTask(*context, *request, *response, scheduler::PinEnvironment);
  }

  grpc::Status RegisterModel(grpc::ServerContext* context,
                             const wire::RegisterModelRequest* request,
                             wire::RegisterModelResponse* response) override {
    return ForTask(*context, *request, *response, scheduler::RegisterModel);
  }

  grpc::Status FindModel(grpc::ServerContext* context,
                         const wire::FindModelRequest* request,
                         wire::FindModelResponse* response) override {
    return ForTask(*context, *request, *response, scheduler::FindModel);
  }

  grpc::Status ServeTunnel(grpc::ServerContext* context,
                           Tunnels::AgentStream* stream) override {
    return ToGrpc(tunnels_.Serve(*context, *stream));
  }

 private:
  // The fence: what a task that was given up still sends must not count.
  absl::StatusOr<std::shared_ptr<const Job>> RequireLive(
      const Caller& caller, TaskId id, bool or_given_up = false) const {
    ASSIGN_OR_RETURN(std::shared_ptr<const Job> job, jobs_.Find(id.job));
    if (const Task* task = job ? job->FindTask(id) : nullptr;
        task != nullptr && caller.IsNode(task->grant.node) &&
        (!task->IsFinished() || (or_given_up && task->status.incomplete)))
      return job;
    return absl::FailedPreconditionError(
        "the task is over, so what it sends no longer counts");
  }

  template <typename Request, typename Response>
  grpc::Status ForTask(const grpc::ServerContext& context,
                       const Request& request, Response& response,
                       absl::StatusOr<Response> (*serve)(
                           const Backend&, const Job&, const Request&)) const {
    return ForCaller(backend_, context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       RequireLive(caller, FromWire(request.task())));
      ASSIGN_OR_RETURN(response, serve(backend_, *job, request));
      return absl::OkStatus();
    });
  }

  absl::Status SendBlobs(
      const wire::FetchBlobsRequest& request,
      grpc::ServerWriter<wire::FetchBlobsResponse>& writer) const {
    const BlobStore blobs =
        request.saves_of() == 0
            ? backend_.files.blobs()
            : backend_.saves.BlobsOf(JobId{request.saves_of()});
    BlobSender sender([&](BlobSender::Chunks chunks) {
      wire::FetchBlobsResponse response;
      *response.mutable_chunks() = std::move(chunks);
      return writer.Write(response) ? absl::OkStatus() : absl::CancelledError();
    });
    for (const std::string& digest : request.digests())
      RETURN_IF_ERROR(sender.AddStored(digest, blobs));
    return sender.Flush();
  }

  absl::Status StoreLogs(const Caller& caller,
                         const wire::AppendLogsRequest& request,
                         wire::AppendLogsResponse& response) const {
    const TaskId id = FromWire(request.task());
    ASSIGN_OR_RETURN(const auto job, RequireLive(caller, id));
    RETURN_IF_ERROR(CheckDiskReserve(backend_.files.blobs().root()));
    for (const wire::LogChunk& chunk : request.chunks()) {
      Path log = chunk.usage() ? backend_.logs.UsageLog(id)
                               : backend_.logs.EventsLog(id);
      if (chunk.has_rank())
        log = backend_.logs.RankLog(id.job, id.attempt, chunk.rank());
      if (const int64_t end = CappedLogEnd(log); chunk.follows() <= end) {
        RETURN_IF_ERROR(backend_.logs.Append(log, request.log_limit_bytes(),
                                             chunk.offset(), chunk.data()));
        if (request.last()) RETURN_IF_ERROR(backend_.logs.Flush(log));
        if (!chunk.has_rank()) RETURN_IF_ERROR(IndexNewBlocks(log, end));
      }
      if (!chunk.has_rank() && !chunk.usage() && job->element &&
          job->element->is_trial)
        trials_.Notice(job->id);
      response.add_ends(CappedLogEnd(log));
    }
    backend_.notifier.Notify(id.job);
    if (request.last() && job->element && job->element->is_trial)
      return trials_.NoticeLast(*job);
    return absl::OkStatus();
  }

  const Backend& backend_;
  AgentHub& hub_;
  Tunnels& tunnels_;
  TrialWatcher& trials_;
  RunningJobs& jobs_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentService(const Backend& backend,
                                                AgentHub& hub, Tunnels& tunnels,
                                                TrialWatcher& trials,
                                                RunningJobs& jobs) {
  return std::make_unique<AgentService>(backend, hub, tunnels, trials, jobs);
}

}  // namespace muster::scheduler
