#ifndef MUSTER_CLI_CLIENT_CLIENT_H_
#define MUSTER_CLI_CLIENT_CLIENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/client/settings.h"
#include "common/rpc/upload.h"
#include "muster/v1/access_service.pb.h"
#include "muster/v1/cluster_service.pb.h"
#include "muster/v1/data_service.pb.h"
#include "muster/v1/experiment_service.pb.h"
#include "muster/v1/job_service.pb.h"
#include "muster/v1/node_service.pb.h"
#include "muster/v1/pool_service.pb.h"
#include "muster/v1/sharing_service.pb.h"
#include "muster/v1/tunnel_service.pb.h"

namespace muster::cli {

// The public API as the verbs need it: with deadlines, paging, and patience for
// a scheduler that is restarting. It prints nothing.
class Client {
 public:
  template <typename Message>
  using Reader = absl::FunctionRef<absl::Status(const Message&)>;

  // Fails within 4 s if the scheduler does not answer, or 15 s if it has a
  // standby. `tell` gets a sentence when the connection is later lost.
  static absl::StatusOr<Client> Connect(
      const Settings& settings, std::function<void(std::string_view)> tell);

  absl::Status Upload(const LocalTree& tree,
                      const ByteProgress& progress) const;
  // A job that the cluster could never run is INVALID_ARGUMENT.
  absl::StatusOr<v1::DraftJobResponse> Draft(
      const v1::DraftJobRequest& request) const;
  absl::StatusOr<v1::Job> Submit(const v1::JobSpec& spec) const;
  absl::StatusOr<std::vector<v1::Job>> SubmitPipeline(
      v1::SubmitPipelineRequest request) const;
  absl::StatusOr<std::vector<std::string>> GetPackages(int64_t id) const;
  absl::StatusOr<v1::Job> GetJob(int64_t id) const;
  // One of the caller's own, or `last`.
  absl::StatusOr<int64_t> FindJob(const std::string& name) const;
  // A limit of 0 is none. A page is visited while the next is on its way.
  absl::Status VisitJobs(v1::ListJobsRequest request, int limit,
                         absl::FunctionRef<void(v1::Job&)> visit) const;
  absl::StatusOr<std::vector<v1::Job>> ListJobs(v1::ListJobsRequest request,
                                                int limit) const;
  absl::StatusOr<v1::Job> Update(const v1::UpdateJobRequest& request) const;
  absl::StatusOr<v1::Job> Cancel(int64_t id, const std::string& comment) const;
  // For a job whose terminal has gone.
  absl::Status Abandon(int64_t id) const;
  absl::StatusOr<v1::Job> Hold(int64_t id, bool stop) const;
  // Stops the attempt that `job` shows, and no later one.
  absl::Status Requeue(const v1::Job& job) const;
  absl::StatusOr<v1::Job> Release(int64_t id) const;
  absl::StatusOr<v1::ExplainJobResponse> Explain(
      int64_t id, bool watch_ranks = false) const;
  absl::StatusOr<v1::GetStacksResponse> GetStacks(int64_t id) const;
  absl::StatusOr<std::vector<v1::Node>> ListNodes() const;
  absl::StatusOr<v1::Node> DrainNode(const v1::DrainNodeRequest& request) const;
  absl::StatusOr<v1::Node> ResumeNode(
      const v1::ResumeNodeRequest& request) const;
  absl::StatusOr<v1::Node> WithholdGpus(
      const v1::WithholdGpusRequest& request) const;
  absl::StatusOr<v1::Node> OfferGpus(const v1::OfferGpusRequest& request) const;
  absl::StatusOr<v1::Node> LabelNode(const v1::LabelNodeRequest& request) const;
  absl::Status DeleteNode(const std::string& name, bool force) const;
  absl::StatusOr<std::vector<v1::Queue>> ListQueues() const;
  absl::StatusOr<v1::Queue> SetQueue(const v1::SetQueueRequest& request) const;
  absl::Status DeleteQueue(const std::string& name) const;
  absl::StatusOr<std::vector<v1::User>> ListUsers() const;
  absl::StatusOr<v1::User> SetUser(const v1::SetUserRequest& request) const;

  // These three wait out any break in the connection, and miss nothing.
  // Watch returns the job once it has ended or `is_enough` says so. The
  // deadline is by SteadyNow.
  absl::StatusOr<v1::Job> Watch(
      int64_t id, absl::Time deadline,
      absl::FunctionRef<bool(const v1::Job&)> is_enough) const;
  absl::StatusOr<v1::Job> AwaitEnd(
      int64_t id, absl::Time deadline = absl::InfiniteFuture()) const {
    return Watch(id, deadline, [](const v1::Job& /*job*/) { return false; });
  }
  absl::Status StreamLogs(v1::StreamLogsRequest request,
                          Reader<v1::StreamLogsResponse> read) const;

  absl::Status ReadMetrics(const v1::ReadMetricsRequest& request,
                           Reader<v1::ReadMetricsResponse> read) const;
  absl::StatusOr<std::vector<v1::FileEntry>> ListOutputs(
      v1::ListOutputsRequest request) const;
  absl::Status ReadOutputs(const v1::ReadOutputsRequest& request,
                           Reader<v1::ReadOutputsResponse> read) const;
  absl::Status ReadBackup(Reader<v1::ReadBackupResponse> read) const;

  // client_data.cc
  absl::StatusOr<v1::AddDatasetResponse> AddDataset(
      const v1::AddDatasetRequest& request) const;
  absl::StatusOr<std::vector<v1::Dataset>> ListDatasets() const;
  absl::StatusOr<v1::GetDatasetResponse> GetDataset(const std::string& name,
                                                    int version) const;
  absl::Status ReadDataset(const v1::ReadDatasetRequest& request,
                           Reader<v1::ReadDatasetResponse> read) const;
  absl::StatusOr<v1::ShareDatasetResponse> ShareDataset(
      const v1::ShareDatasetRequest& request) const;
  absl::StatusOr<v1::DeleteDatasetResponse> DeleteDataset(
      const v1::DeleteDatasetRequest& request) const;
  absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
      const v1::CollectGarbageRequest& request) const;
  absl::StatusOr<v1::RemoveJobsResponse> RemoveJobs(
      const v1::RemoveJobsRequest& request) const;
  absl::StatusOr<v1::ReportStorageResponse> ReportStorage() const;
  absl::StatusOr<std::vector<v1::Experiment>> ListExperiments() const;
  absl::StatusOr<std::vector<v1::Run>> ListRuns(int64_t job) const;
  absl::StatusOr<v1::DiffJobsResponse> Diff(int64_t a, int64_t b) const;
  absl::StatusOr<std::vector<v1::CompareJobsResponse>> Compare(
      const v1::CompareJobsRequest& request) const;

  // client_access.cc
  absl::StatusOr<v1::GetCallerResponse> GetCaller() const;
  absl::StatusOr<v1::User> AddUser(const v1::User& user) const;
  absl::Status RemoveUser(const std::string& name, bool force) const;
  // The line to hand over: `muster login ...`, or without a user `muster join
  // ...`.
  absl::StatusOr<std::string> Invite(const std::string& user,
                                     std::optional<absl::Duration> life) const;
  absl::StatusOr<v1::CreateTokenResponse> CreateToken(
      const v1::CreateTokenRequest& request) const;
  absl::StatusOr<std::vector<v1::Token>> ListTokens() const;
  absl::StatusOr<v1::Token> RevokeToken(const std::string& id) const;
  absl::Status SetSecret(const std::string& name, const std::string& value,
                         std::string_view bucket_url = {}) const;
  absl::StatusOr<std::vector<std::string>> ListSecrets() const;
  absl::Status DeleteSecret(const std::string& name) const;
  // A limit of 0 is none.
  absl::StatusOr<std::vector<v1::AuditEntry>> ListAuditEntries(int limit) const;
  absl::StatusOr<v1::InspectResponse> Inspect() const;

  // client_pools.cc
  absl::StatusOr<std::vector<v1::Pool>> ListPools() const;
  absl::StatusOr<v1::Pool> GetPool(const std::string& name) const;
  absl::StatusOr<v1::Pool> CreatePool(const v1::Pool& pool) const;
  absl::StatusOr<v1::Pool> UpdatePool(
      const v1::UpdatePoolRequest& request) const;
  absl::Status DeletePool(const std::string& name, bool force) const;
  absl::Status EmptyPools() const;
  // The nodes, and as empty ones those that pools could yet start.
  absl::StatusOr<std::vector<v1::Node>> ListPossibleNodes() const;
  absl::StatusOr<v1::ReportUsageResponse> ReportUsage(
      const v1::ReportUsageRequest& request) const;

  // client_web.cc
  // With no slash at its end.
  absl::StatusOr<std::string> WebUrl() const;
  absl::StatusOr<std::string> CreateSignInCode() const;

  // client_tunnel.cc
  struct TunnelEnds {
    int input_fd = -1;
    int output_fd = -1;
    int error_fd = -1;
    // An eventfd that says when the terminal at `output_fd` has a new size.
    int resize_fd = -1;
    // If given, it grows by what is written to `output_fd`.
    int64_t* received_bytes = nullptr;
  };
  // Passes bytes until the tunnel ends. It is not tried again. ABORTED if the
  // output can no longer be written.
  absl::StatusOr<v1::OpenTunnelResponse::End> Tunnel(
      const v1::TunnelTarget& target, TunnelEnds ends) const;

 private:
  class Transport;

  // Stores those of the job's secrets that are in this process's environment,
  // and the keys of the buckets that it names.
  absl::Status SendSecrets(const v1::JobSpec& spec) const;
  // Those among the AWS_* `variables`, or else this account's.
  absl::Status SendBucketKeys(
      std::string_view bucket_url,
      const std::map<std::string, std::string>& variables) const;

  explicit Client(std::shared_ptr<Transport> transport)
      : transport_(std::move(transport)) {}

  std::shared_ptr<Transport> transport_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_CLIENT_CLIENT_H_
