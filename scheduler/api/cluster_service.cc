// muster.v1.ClusterService.

#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/cluster_service.grpc.pb.h"
#include "scheduler/api/backup.h"
#include "scheduler/api/call.h"
#include "scheduler/api/holdings.h"
#include "scheduler/api/monitoring.h"
#include "scheduler/api/services.h"
#include "scheduler/api/usage_report.h"
#include "scheduler/api/use_history.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

class ClusterService final : public v1::ClusterService::Service {
 public:
  explicit ClusterService(const Backend& backend)
      : backend_(backend), history_(backend.store) {}

  grpc::Status ReadBackup(
      ServerContext* context, const v1::ReadBackupRequest* /*request*/,
      ServerWriter<v1::ReadBackupResponse>* writer) override {
    return ToGrpc(
        scheduler::ReadBackup(backend_, StreamTo(backend_, context, writer)));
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
    const absl::StatusOr<Collector::Result> result =
        backend_.collector.Collect(wanted);
    if (!result.ok()) return ToGrpc(result.status());
    response->set_freed_bytes(result->freed_bytes);
    response->set_expired_jobs(result->expired_jobs);
    response->set_spared_bytes(result->spared_bytes);
    return grpc::Status::OK;
  }

  grpc::Status ListHoldings(ServerContext* /*context*/,
                            const v1::ListHoldingsRequest* request,
                            v1::ListHoldingsResponse* response) override {
    return Reply(scheduler::ListHoldings(backend_, *request), response);
  }

  grpc::Status GetUseHistory(ServerContext* /*context*/,
                             const v1::GetUseHistoryRequest* request,
                             v1::GetUseHistoryResponse* response) override {
    return Reply(history_.Get(*request), response);
  }

  grpc::Status ReportUsage(ServerContext* context,
                           const v1::ReportUsageRequest* request,
                           v1::ReportUsageResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& /*caller*/) {
      ASSIGN_OR_RETURN(*response,
                       scheduler::ReportUsage(backend_.store, backend_.catalog,
                                              *request, absl::Now()));
      return absl::OkStatus();
    });
  }

  grpc::Status Inspect(ServerContext* /*context*/,
                       const v1::InspectRequest* /*request*/,
                       v1::InspectResponse* response) override {
    for (v1::Inspection& node : backend_.fleet.Inspect())
      *response->add_nodes() = std::move(node);
    const DiskSpace disk = MeasureDisk(backend_.layout.root);
    response->mutable_scheduler()->set_version(MUSTER_VERSION);
    response->mutable_scheduler()->set_disk_bytes(disk.bytes);
    response->mutable_scheduler()->set_free_disk_bytes(disk.free_bytes);
    if (const std::optional<absl::Time> end = backend_.front.ExpireTime())
      *response->mutable_certificate_expire_time() = ToMessage(*end);
    *response->mutable_time() = ToMessage(absl::Now());
    return grpc::Status::OK;
  }

  grpc::Status ReadMonitoring(ServerContext* /*context*/,
                              const v1::ReadMonitoringRequest* /*request*/,
                              v1::ReadMonitoringResponse* response) override {
    return Reply(scheduler::ReadMonitoring(backend_), response);
  }

 private:
  const Backend& backend_;
  UseHistory history_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeClusterService(const Backend& backend) {
  return std::make_unique<ClusterService>(backend);
}

}  // namespace muster::scheduler
