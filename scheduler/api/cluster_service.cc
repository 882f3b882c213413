// muster.v1.ClusterService.

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/cluster_service.grpc.pb.h"
#include "scheduler/api/backup.h"
#include "scheduler/api/call.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/counters.h"
#include "scheduler/api/holdings.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/monitoring.h"
#include "scheduler/api/services.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/api/storage_calls.h"
#include "scheduler/api/usage_report.h"
#include "scheduler/api/use_history.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/blobs/object_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/engine/engine.h"
#include "scheduler/retention/collector.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

class ClusterService final : public v1::ClusterService::Service {
 public:
  ClusterService(const Authenticator& auth, const JobStorage& storage,
                 Engine& engine, const PublicAddress& public_address,
                 ConnectedAgents& agents, const Counters& counters,
                 Collector& collector, const StateLayout& layout)
      : auth_(auth),
        storage_(storage),
        engine_(engine),
        public_address_(public_address),
        fleet_(agents),
        counters_(counters),
        collector_(collector),
        layout_(layout),
        history_(storage.store) {}

  grpc::Status ReadBackup(
      ServerContext* context, const v1::ReadBackupRequest* /*request*/,
      ServerWriter<v1::ReadBackupResponse>* writer) override {
    return ToGrpc(scheduler::ReadBackup(storage_, collector_, layout_,
                                        StreamTo(auth_, context, writer)));
  }

  grpc::Status CollectGarbage(ServerContext* /*context*/,
                              const v1::CollectGarbageRequest* request,
                              v1::CollectGarbageResponse* response) override {
    Collector::Request wanted = {.recent = request->recent(),
                                 .dry_run = request->dry_run()};
    if (request->has_older_than())
      wanted.older_than = FromMessage(request->older_than());
    if (request->has_older_than() &&
        (*wanted.older_than < absl::ZeroDuration() ||
         *wanted.older_than > kLongestTimeLimit))
      return ToGrpc(
          absl::InvalidArgumentError("older_than: must be from 0s to 3650d"));
    const absl::StatusOr<Collector::Result> result = collector_.Collect(wanted);
    if (!result.ok()) return ToGrpc(result.status());
    response->set_freed_bytes(result->freed_bytes);
    response->set_expired_jobs(result->expired_jobs);
    response->set_spared_bytes(result->spared_bytes);
    return grpc::Status::OK;
  }

  grpc::Status RemoveJobs(ServerContext* context,
                          const v1::RemoveJobsRequest* request,
                          v1::RemoveJobsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(*response, scheduler::RemoveJobs(storage_, collector_,
                                                        caller, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status ReportStorage(ServerContext* context,
                             const v1::ReportStorageRequest* /*request*/,
                             v1::ReportStorageResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(*response, scheduler::ReportStorage(storage_, caller));
      response->set_free_bytes(MeasureDisk(layout_.root).free_bytes);
      return absl::OkStatus();
    });
  }

  grpc::Status ListHoldings(ServerContext* /*context*/,
                            const v1::ListHoldingsRequest* request,
                            v1::ListHoldingsResponse* response) override {
    return Reply(scheduler::ListHoldings(storage_.logs, engine_, *request),
                 response);
  }

  grpc::Status GetUseHistory(ServerContext* /*context*/,
                             const v1::GetUseHistoryRequest* request,
                             v1::GetUseHistoryResponse* response) override {
    return Reply(history_.Get(*request), response);
  }

  grpc::Status ReportUsage(ServerContext* context,
                           const v1::ReportUsageRequest* request,
                           v1::ReportUsageResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& /*caller*/) {
      ASSIGN_OR_RETURN(*response,
                       scheduler::ReportUsage(storage_.store, storage_.catalog,
                                              *request, absl::Now()));
      return absl::OkStatus();
    });
  }

  grpc::Status Inspect(ServerContext* /*context*/,
                       const v1::InspectRequest* /*request*/,
                       v1::InspectResponse* response) override {
    for (v1::Inspection& node : fleet_.Inspect())
      *response->add_nodes() = std::move(node);
    const DiskSpace disk = MeasureDisk(layout_.root);
    response->mutable_scheduler()->set_version(MUSTER_VERSION);
    response->mutable_scheduler()->set_disk_bytes(disk.bytes);
    response->mutable_scheduler()->set_free_disk_bytes(disk.free_bytes);
    if (const std::optional<absl::Time> end = public_address_.ExpireTime())
      *response->mutable_certificate_expire_time() = ToMessage(*end);
    for (const JobId job : storage_.room.WaitingJobs())
      response->add_jobs_without_room(Number(job));
    if (ObjectStore::Signer* bucket = storage_.files.blobs().signer()) {
      response->set_bucket_url(bucket->url());
      response->set_bucket_problem(bucket->Probe().message());
    }
    *response->mutable_time() = ToMessage(absl::Now());
    return grpc::Status::OK;
  }

  grpc::Status ReadMonitoring(ServerContext* /*context*/,
                              const v1::ReadMonitoringRequest* /*request*/,
                              v1::ReadMonitoringResponse* response) override {
    return Reply(scheduler::ReadMonitoring(engine_, public_address_, counters_,
                                           layout_, storage_.room),
                 response);
  }

 private:
  const Authenticator& auth_;
  const JobStorage& storage_;
  Engine& engine_;
  const PublicAddress& public_address_;
  ConnectedAgents& fleet_;
  const Counters& counters_;
  Collector& collector_;
  const StateLayout& layout_;
  UseHistory history_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeClusterService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    const PublicAddress& public_address, ConnectedAgents& agents,
    const Counters& counters, Collector& collector, const StateLayout& layout) {
  return std::make_unique<ClusterService>(auth, storage, engine, public_address,
                                          agents, counters, collector, layout);
}

}  // namespace muster::scheduler
