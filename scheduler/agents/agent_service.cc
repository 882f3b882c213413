#include "scheduler/agents/agent_service.h"

#include "absl/strings/str_cat.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/rpc/connection.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::scheduler {
namespace {

// The control stream is served by callbacks; the calls that wait for the disk
// get a thread each.
class AgentService final : public wire::AgentService::WithCallbackMethod_Attach<
                               wire::AgentService::Service> {
 public:
  AgentService(const Backend& backend, AgentHub& hub)
      : backend_(backend), hub_(hub) {}

  AgentHub::Reactor* Attach(grpc::CallbackServerContext* /*context*/) override {
    return hub_.Accept(backend_.engine);
  }

  grpc::Status FetchBlobs(
      grpc::ServerContext* /*context*/, const wire::FetchBlobsRequest* request,
      grpc::ServerWriter<wire::FetchBlobsResponse>* writer) override {
    return ToGrpc(SendBlobs(*request, *writer));
  }

  grpc::Status AppendLogs(grpc::ServerContext* /*context*/,
                          const wire::AppendLogsRequest* request,
                          wire::AppendLogsResponse* response) override {
    return ToGrpc(StoreLogs(*request, *response));
  }

  grpc::Status CommitCheckpoint(
      grpc::ServerContext* /*context*/,
      const wire::CommitCheckpointRequest* request,
      wire::CommitCheckpointResponse* /*response*/) override {
    return ToGrpc(StoreCheckpoint(*request));
  }

 private:
  // The fence: what a task that was given up still sends must not count.
  absl::Status RequireLive(TaskId task) const {
    ASSIGN_OR_RETURN(const std::optional<Job> job,
                     backend_.store.FindJob(task.job));
    return job && job->HasLiveTask(task)
               ? absl::OkStatus()
               : absl::FailedPreconditionError(
                     "the task is over, so what it sends no longer counts");
  }

  absl::Status StoreCheckpoint(
      const wire::CommitCheckpointRequest& request) const {
    const TaskId id = FromWire(request.task());
    RETURN_IF_ERROR(RequireLive(id));
    return backend_.checkpoints.Commit(
        {.name = request.name(),
         .digest = request.digest(),
         .task = id,
         .sequence = request.sequence()},
        [&](const Checkpoint& checkpoint) -> absl::StatusOr<Job> {
          Job job;
          RETURN_IF_ERROR(backend_.engine.Call([&](Cluster& cluster) {
            RETURN_IF_ERROR(cluster.CommitCheckpoint(checkpoint));
            job = cluster.state().jobs.at(id.job);
            return absl::OkStatus();
          }));
          return job;
        });
  }

  absl::Status SendBlobs(
      const wire::FetchBlobsRequest& request,
      grpc::ServerWriter<wire::FetchBlobsResponse>& writer) const {
    const BlobStore blobs =
        request.checkpoints_of() == 0
            ? backend_.files.blobs()
            : backend_.checkpoints.BlobsOf(JobId{request.checkpoints_of()});
    BlobSender sender([&](BlobSender::Chunks chunks) {
      wire::FetchBlobsResponse response;
      *response.mutable_chunks() = std::move(chunks);
      return writer.Write(response) ? absl::OkStatus() : absl::CancelledError();
    });
    for (const std::string& digest : request.digests()) {
      if (!blobs.Contains(digest))
        return absl::NotFoundError(
            absl::StrCat("the scheduler no longer has blob ", digest));
      RETURN_IF_ERROR(sender.AddFile(digest, blobs.PathOf(digest)));
    }
    return sender.Flush();
  }

  absl::Status StoreLogs(const wire::AppendLogsRequest& request,
                         wire::AppendLogsResponse& response) const {
    const TaskId id = FromWire(request.task());
    RETURN_IF_ERROR(RequireLive(id));
    RETURN_IF_ERROR(CheckDiskReserve(backend_.files.blobs().root()));
    for (const wire::LogChunk& chunk : request.chunks()) {
      const Path log = chunk.has_rank() ? backend_.logs.RankLog(
                                              id.job, id.attempt, chunk.rank())
                                        : backend_.logs.EventsLog(id);
      if (chunk.follows() <= CappedLogEnd(log)) {
        RETURN_IF_ERROR(backend_.logs.Append(log, request.log_limit_bytes(),
                                             chunk.offset(), chunk.data()));
        if (request.last()) RETURN_IF_ERROR(backend_.logs.Flush(log));
      }
      response.add_ends(CappedLogEnd(log));
    }
    backend_.notifier.Notify(id.job);
    return absl::OkStatus();
  }

  const Backend& backend_;
  AgentHub& hub_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentService(const Backend& backend,
                                                AgentHub& hub) {
  return std::make_unique<AgentService>(backend, hub);
}

}  // namespace muster::scheduler
