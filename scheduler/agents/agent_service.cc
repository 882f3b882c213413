#include "scheduler/agents/agent_service.h"

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/files/manifest.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"
#include "scheduler/agents/blob_feed.h"
#include "scheduler/agents/environment_builds.h"
#include "scheduler/agents/messages.h"
#include "scheduler/agents/save_calls.h"
#include "scheduler/agents/task_calls.h"
#include "scheduler/agents/tracker.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/user_buckets.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {
namespace {

using Generated = wire::AgentService;

// The streams that last are served by callbacks; the calls that wait for the
// disk get a thread each.
class AgentService final : public Generated::WithCallbackMethod_Attach<
                               Generated::WithCallbackMethod_ShipLogs<
                                   Generated::WithCallbackMethod_ServeTunnel<
                                       Generated::WithCallbackMethod_FetchBlobs<
                                           Generated::Service>>>> {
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
        running_(running),
        feed_(storage.files),
        environments_(storage, running, hub.tracker()) {}

  AgentHub::Reactor* Attach(grpc::CallbackServerContext* context) override {
    // A token that was revoked just now is no node's.
    return hub_.Accept(engine_, CallerOf(auth_, *context).value_or(Caller()));
  }

  grpc::Status DescribeBlobs(grpc::ServerContext* /*context*/,
                             const wire::DescribeBlobsRequest* request,
                             wire::DescribeBlobsResponse* response) override {
    return Reply(feed_.Describe(*request), response);
  }

  grpc::ServerUnaryReactor* FetchBlobs(
      grpc::CallbackServerContext* /*context*/,
      const wire::FetchBlobsRequest* request,
      wire::FetchBlobsResponse* response) override {
    return feed_.Fetch(*request, *response);
  }

  grpc::Status FindPeers(grpc::ServerContext* context,
                         const wire::FindPeersRequest* request,
                         wire::FindPeersResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(
          RequireNeed(caller, request->node(), request->folder()).status());
      *response =
          hub_.tracker().FindPeers(request->node(), request->folder().digest());
      return absl::OkStatus();
    });
  }

  grpc::Status SignObjects(grpc::ServerContext* context,
                           const wire::SignObjectsRequest* request,
                           wire::SignObjectsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       RequireNeed(caller, request->node(), request->folder()));
      ASSIGN_OR_RETURN(*response, storage_.buckets.Sign(job->owner, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status ShareEnvironment(
      grpc::ServerContext* context,
      const wire::ShareEnvironmentRequest* request,
      wire::ShareEnvironmentResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto job,
                       running_.RequireLive(caller, FromWire(request->task())));
      ASSIGN_OR_RETURN(*response, environments_.Share(*job, *request));
      return absl::OkStatus();
    });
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
      return scheduler::OfferPart(storage_, engine_, *job, *request);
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
      const JobFiles::CollectionGuard collection_guard(storage_.files);
      ASSIGN_OR_RETURN(*response->mutable_digest(),
                       OutputsAsInput(storage_, request->job(), request->path(),
                                      job->owner));
      storage_.files.holds().AddFolder(Holds::OfJob(job->id),
                                       response->digest());
      hub_.tracker().Grant(job->id, response->digest());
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

  // Returns the job, if it is this node's and names the folder.
  absl::StatusOr<std::shared_ptr<const Job>> RequireNeed(
      const Caller& caller, const std::string& node,
      const wire::JobFolder& folder) const {
    ASSIGN_OR_RETURN(std::shared_ptr<const Job> job,
                     running_.Find(JobId{folder.job()}));
    const absl::Status refusal =
        absl::PermissionDeniedError("no job of this node names that folder");
    const std::string& digest = folder.digest();
    if (job == nullptr || !caller.IsNode(node) || digest.empty())
      return refusal;
    const Tracker& tracker = hub_.tracker();
    const Attempt* attempt = job->LiveAttempt();
    const bool runs_here =
        attempt != nullptr &&
        std::ranges::any_of(attempt->tasks, [&](const Task& task) {
          return task.allocation.node == node && !task.IsFinished();
        });
    const muster::v1::JobSpec& spec = job->spec->message;
    const bool is_input = std::ranges::any_of(
        spec.inputs(),
        [&](const auto& input) { return input.second.digest() == digest; });
    if (is_input ? runs_here || tracker.IsNextInLine(job->id, node)
                 : runs_here && (spec.code_digest() == digest ||
                                 SavesOf(*job).contains(digest) ||
                                 tracker.IsGranted(job->id, digest)))
      return job;
    return refusal;
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
  Engine& engine_;
  AgentHub& hub_;
  LogIntake& intake_;
  Tunnels& tunnels_;
  RunningJobs& running_;
  BlobFeed feed_;
  EnvironmentBuilds environments_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    AgentHub& hub, LogIntake& intake, Tunnels& tunnels, RunningJobs& running) {
  return std::make_unique<AgentService>(auth, storage, engine, hub, intake,
                                        tunnels, running);
}

}  // namespace muster::scheduler
