#include "scheduler/api/services.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "muster/v1/node_service.grpc.pb.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

// A follower holds a thread, and half of the server's are kept for other calls.
constexpr int kMaxFollowers = 2048;

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> result, Response* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

template <typename Message>
Stream<Message> StreamTo(ServerContext* context,
                         ServerWriter<Message>* writer) {
  return {
      .write =
          [writer](const Message& message) { return writer->Write(message); },
      .is_cancelled = [context] { return context->IsCancelled(); }};
}

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(const Backend& backend) : backend_(backend) {}

  grpc::Status SubmitJob(ServerContext* context,
                         const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(*context);
    return caller.ok()
               ? Reply(scheduler::SubmitJob(backend_, *caller, *request),
                       response)
               : ToGrpc(caller.status());
  }
  grpc::Status GetJob(ServerContext* /*context*/,
                      const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Reply(scheduler::GetJob(backend_, *request), response);
  }
  grpc::Status ListJobs(ServerContext* /*context*/,
                        const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Reply(scheduler::ListJobs(backend_, *request), response);
  }
  grpc::Status CancelJob(ServerContext* context,
                         const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(*context);
    return caller.ok()
               ? Reply(scheduler::CancelJob(backend_, *caller, *request),
                       response)
               : ToGrpc(caller.status());
  }
  grpc::Status WatchJob(ServerContext* context,
                        const v1::WatchJobRequest* request,
                        ServerWriter<v1::WatchJobResponse>* writer) override {
    return AsFollower([&] {
      return scheduler::WatchJob(backend_, *request, StreamTo(context, writer));
    });
  }
  grpc::Status ExplainJob(ServerContext* /*context*/,
                          const v1::ExplainJobRequest* request,
                          v1::ExplainJobResponse* response) override {
    return Reply(scheduler::ExplainJob(backend_, *request), response);
  }
  grpc::Status StreamLogs(
      ServerContext* context, const v1::StreamLogsRequest* request,
      ServerWriter<v1::StreamLogsResponse>* writer) override {
    return AsFollower([&] {
      return scheduler::StreamLogs(backend_, *request,
                                   StreamTo(context, writer));
    });
  }
  grpc::Status ReadMetrics(
      ServerContext* context, const v1::ReadMetricsRequest* request,
      ServerWriter<v1::ReadMetricsResponse>* writer) override {
    return ToGrpc(
        scheduler::ReadMetrics(backend_, *request, StreamTo(context, writer)));
  }
  grpc::Status ListOutputs(ServerContext* /*context*/,
                           const v1::ListOutputsRequest* request,
                           v1::ListOutputsResponse* response) override {
    return Reply(scheduler::ListOutputs(backend_, *request), response);
  }
  grpc::Status ReadOutputs(
      ServerContext* context, const v1::ReadOutputsRequest* request,
      ServerWriter<v1::ReadOutputsResponse>* writer) override {
    return ToGrpc(
        scheduler::ReadOutputs(backend_, *request, StreamTo(context, writer)));
  }

 private:
  grpc::Status AsFollower(absl::FunctionRef<absl::Status()> follow) {
    const absl::Status status =
        ++followers_ <= kMaxFollowers
            ? follow()
            : absl::ResourceExhaustedError(
                  absl::StrCat("the limit of ", kMaxFollowers,
                               " watches and log streams is reached; close "
                               "some, and try again"));
    --followers_;
    return ToGrpc(status);
  }

  absl::StatusOr<Caller> CallerOf(const ServerContext& context) const {
    const auto header = context.client_metadata().find("authorization");
    if (header == context.client_metadata().end())
      return backend_.tokens.Identify("");
    return backend_.tokens.Identify(
        {header->second.data(), header->second.size()});
  }

  const Backend& backend_;
  std::atomic<int> followers_ = 0;
};

class NodeService final : public v1::NodeService::Service {
 public:
  explicit NodeService(const Backend& backend) : backend_(backend) {}

  grpc::Status ListNodes(ServerContext* /*context*/,
                         const v1::ListNodesRequest* request,
                         v1::ListNodesResponse* response) override {
    return ToGrpc(
        backend_.engine.Call([&](Cluster& cluster, absl::Time /*now*/) {
          ASSIGN_OR_RETURN(const int size, PageSize(*request));
          const auto& nodes = cluster.state().nodes;
          auto node = nodes.upper_bound(request->page_token());
          for (; node != nodes.end() && response->nodes_size() < size; ++node)
            *response->add_nodes() = ToApi(node->second);
          if (node != nodes.end())
            response->set_next_page_token(std::prev(node)->first);
          return absl::OkStatus();
        }));
  }
  grpc::Status DeleteNode(ServerContext* /*context*/,
                          const v1::DeleteNodeRequest* request,
                          v1::DeleteNodeResponse* /*response*/) override {
    return ToGrpc(backend_.engine.Call([&](Cluster& cluster, absl::Time now) {
      return cluster.ForgetNode(request->name(), request->force(), now);
    }));
  }

 private:
  const Backend& backend_;
};

class BlobService final : public v1::BlobService::Service {
 public:
  explicit BlobService(const BlobStore& blobs) : blobs_(blobs) {}

  grpc::Status FindMissingBlobs(
      ServerContext* /*context*/, const v1::FindMissingBlobsRequest* request,
      v1::FindMissingBlobsResponse* response) override {
    for (const std::string& digest : request->digests()) {
      if (!blobs_.Contains(digest)) response->add_digests(digest);
    }
    return grpc::Status::OK;
  }
  grpc::Status UploadBlobs(ServerContext* /*context*/,
                           grpc::ServerReader<v1::UploadBlobsRequest>* reader,
                           v1::UploadBlobsResponse* /*response*/) override {
    return ToGrpc(Receive(*reader));
  }

 private:
  absl::Status Receive(
      grpc::ServerReader<v1::UploadBlobsRequest>& reader) const {
    BlobWriter writer(blobs_);
    for (v1::UploadBlobsRequest request; reader.Read(&request);) {
      RETURN_IF_ERROR(CheckDiskReserve(blobs_.root()));
      for (const v1::BlobChunk& chunk : request.chunks())
        RETURN_IF_ERROR(writer.Add(chunk));
    }
    return writer.Commit();
  }

  const BlobStore& blobs_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakePublicServices(
    const Backend& backend) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<JobService>(backend));
  services.push_back(std::make_unique<NodeService>(backend));
  services.push_back(std::make_unique<BlobService>(backend.files.blobs()));
  return services;
}

}  // namespace muster::scheduler
