#include "scheduler/agents/agent_service.h"

#include <algorithm>

#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"
#include "scheduler/agents/messages.h"
#include "scheduler/agents/save_calls.h"
#include "scheduler/agents/task_calls.h"
#include "scheduler/api/folders.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {
namespace {

using Generated = wire::AgentService;

// The streams that last are served by callbacks; the calls that wait for the
// disk get a thread each.
class AgentService final
    : public Generated::WithCallbackMethod_Attach<
          Generated::WithCallbackMethod_ShipLogs<
              Generated::WithCallbackMethod_ServeTunnel<Generated::Service>>> {
 public:
  AgentService(const Authenticator& auth, const JobStorage& storage,
               Engine& engine, AgentHub& hub, LogIntake& intake,
               Tunnels& tunnels, RunningJobs& running)
      : auth_(auth),
        storage_(storage),
        engine_(engine),
        hub_(hub),
        intake_(intake),
        tunnels_(tunnels),
        running_(running) {}

  AgentHub::Reactor* Attach(grpc::CallbackServerContext* context) override {
    // A token that was revoked just now is no node's.
    return hub_.Accept(engine_, CallerOf(auth_, *context).value_or(Caller()));
  }

  grpc::Status FetchBlobs(
      grpc::ServerContext* /*context*/, const wire::FetchBlobsRequest* request,
      grpc::ServerWriter<wire::FetchBlobsResponse>* writer) override {
    return ToGrpc(storage_.files.AfterRead(SendBlobs(*request, *writer)));
  }

  LogIntake::Reactor* ShipLogs(grpc::CallbackServerContext* context) override {
    return intake_.Accept(*context);
  }

  grpc::Status AppendLogs(grpc::ServerContext* context,
                          const wire::AppendLogsRequest* request,
                          wire::AppendLogsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(*response, intake_.Append(caller, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status OfferPart(grpc::ServerContext* context,
                         const wire::OfferPartRequest* request,
                         wire::OfferPartResponse* /*response*/) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       running_.RequireLive(caller, FromWire(request->task())));
      return scheduler::OfferPart(storage_.saves, engine_, *job, *request);
    });
  }

  grpc::Status StoreOutputs(grpc::ServerContext* context,
                            const wire::StoreOutputsRequest* request,
                            wire::StoreOutputsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       running_.RequireLive(caller, FromWire(request->task()),
                                            /*or_given_up=*/true));
      ASSIGN_OR_RETURN(*response->mutable_outputs_digest(),
                       scheduler::StoreOutputs(storage_, *job, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status FindOutputs(grpc::ServerContext* context,
                           const wire::FindOutputsRequest* request,
                           wire::FindOutputsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       running_.RequireLive(caller, FromWire(request->task())));
      // A digest is all that it takes for a node to fetch a folder.
      if (std::ranges::none_of(job->spec->message.inputs(),
                               [&](const auto& input) {
                                 return input.second.job() == request->job();
                               }))
        return absl::PermissionDeniedError(
            "the task does not take that job's outputs");
      ASSIGN_OR_RETURN(*response->mutable_digest(),
                       OutputsAsInput(storage_, request->job(), request->path(),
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

  Tunnels::AgentReactor* ServeTunnel(
      grpc::CallbackServerContext* context) override {
    return tunnels_.Serve(*context);
  }

 private:
  template <typename Request, typename Response>
  grpc::Status ForTask(
      const grpc::ServerContext& context, const Request& request,
      Response& response,
      absl::StatusOr<Response> (*serve)(const JobStorage&, const Job&,
                                        const Request&)) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       running_.RequireLive(caller, FromWire(request.task())));
      ASSIGN_OR_RETURN(response, serve(storage_, *job, request));
      return absl::OkStatus();
    });
  }

  absl::Status SendBlobs(
      const wire::FetchBlobsRequest& request,
      grpc::ServerWriter<wire::FetchBlobsResponse>& writer) const {
    const BlobStore blobs =
        request.saves_of() == 0
            ? storage_.files.blobs()
            : storage_.saves.BlobsOf(JobId{request.saves_of()});
    BlobSender sender([&](BlobSender::Chunks chunks) {
      wire::FetchBlobsResponse response;
      *response.mutable_chunks() = std::move(chunks);
      return writer.Write(response) ? absl::OkStatus() : absl::CancelledError();
    });
    for (const std::string& digest : request.digests())
      RETURN_IF_ERROR(sender.AddStored(digest, blobs));
    return sender.Flush();
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
  Engine& engine_;
  AgentHub& hub_;
  LogIntake& intake_;
  Tunnels& tunnels_;
  RunningJobs& running_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    AgentHub& hub, LogIntake& intake, Tunnels& tunnels, RunningJobs& running) {
  return std::make_unique<AgentService>(auth, storage, engine, hub, intake,
                                        tunnels, running);
}

}  // namespace muster::scheduler
