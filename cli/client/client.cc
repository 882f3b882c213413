#include "cli/client/client.h"

#include <algorithm>
#include <future>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/client/transport.h"
#include "common/base/address.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"

namespace muster::cli {
namespace {

// A job that the cluster could never run is an invalid one.
template <typename Response>
absl::StatusOr<Response> InvalidIfTooLarge(absl::StatusOr<Response> response) {
  if (absl::IsOutOfRange(response.status()))
    return absl::InvalidArgumentError(response.status().message());
  return response;
}

template <typename Response>
absl::StatusOr<v1::Node> NodeOf(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return response->node();
}

}  // namespace

absl::StatusOr<Client> Client::Connect(
    const Settings& settings, std::function<void(std::string_view)> tell) {
  ASSIGN_OR_RETURN(std::vector<Address> addresses,
                   ParseAddresses(settings.address));
  ASSIGN_OR_RETURN(Connection connection,
                   Connection::Create({std::move(addresses), settings.token,
                                       settings.ca_file}));
  auto transport = std::make_shared<Transport>(std::move(connection), settings,
                                               std::move(tell));
  RETURN_IF_ERROR(transport->AwaitFirstContact());
  return Client(std::move(transport));
}

absl::Status Client::Upload(const LocalTree& tree,
                            const ByteProgress& progress) const {
  // From the first failure since the last progress.
  absl::Time deadline = absl::InfiniteFuture();
  return transport_->RetryWhileUnavailable(deadline, [&] {
    absl::Status sent =
        UploadTree(transport_->connection, tree,
                   [&](int64_t sent_bytes, int64_t total_bytes) {
                     deadline = absl::InfiniteFuture();
                     if (progress) progress(sent_bytes, total_bytes);
                   });
    deadline = std::min(deadline, SteadyNow() + kOutageTimeout);
    return sent;
  });
}

absl::StatusOr<v1::DraftJobResponse> Client::Draft(
    const v1::DraftJobRequest& request) const {
  return transport_->Call(transport_->jobs, &JobStub::DraftJob, request);
}

absl::StatusOr<v1::Job> Client::Submit(const v1::JobSpec& spec) const {
  RETURN_IF_ERROR(SendSecrets(spec));
  v1::SubmitJobRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(RandomHex(16));
  ASSIGN_OR_RETURN(
      const v1::SubmitJobResponse response,
      InvalidIfTooLarge(transport_->Call(transport_->jobs, &JobStub::SubmitJob,
                                         request, kBulkTimeout)));
  return response.job();
}

absl::StatusOr<std::vector<v1::Job>> Client::SubmitPipeline(
    v1::SubmitPipelineRequest request) const {
  for (const v1::JobSpec& spec : request.specs())
    RETURN_IF_ERROR(SendSecrets(spec));
  request.set_request_id(RandomHex(16));
  ASSIGN_OR_RETURN(
      const v1::SubmitPipelineResponse response,
      InvalidIfTooLarge(transport_->Call(
          transport_->jobs, &JobStub::SubmitPipeline, request, kBulkTimeout)));
  return std::vector(response.jobs().begin(), response.jobs().end());
}

absl::StatusOr<std::vector<std::string>> Client::GetPackages(int64_t id) const {
  v1::GetJobRequest request;
  request.set_id(id);
  request.set_with_packages(true);
  ASSIGN_OR_RETURN(
      const v1::GetJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::GetJob, request));
  return std::vector(response.packages().begin(), response.packages().end());
}

absl::StatusOr<v1::Job> Client::GetJob(int64_t id) const {
  v1::GetJobRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(
      const v1::GetJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::GetJob, request));
  return response.job();
}

absl::StatusOr<int64_t> Client::FindJob(const std::string& name) const {
  v1::GetJobRequest request;
  request.set_name(name);
  ASSIGN_OR_RETURN(
      const v1::GetJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::GetJob, request));
  return response.job().id();
}

absl::Status Client::VisitJobs(v1::ListJobsRequest request, int limit,
                               absl::FunctionRef<void(v1::Job&)> visit) const {
  int64_t left = limit == 0 ? INT64_MAX : limit;
  const auto fetch = [&] {
    // An array's page is of ids, of which few may match.
    request.set_page_size(
        request.array() != 0 && !request.states().empty()
            ? kPageSize
            : static_cast<int>(std::min<int64_t>(kPageSize, left)));
    return transport_->Call(transport_->jobs, &JobStub::ListJobs, request);
  };
  ASSIGN_OR_RETURN(v1::ListJobsResponse page, fetch());
  while (true) {
    const auto count =
        static_cast<int>(std::min<int64_t>(page.jobs_size(), left));
    left -= count;
    request.set_page_token(page.next_page_token());
    std::future<absl::StatusOr<v1::ListJobsResponse>> next;
    if (left > 0 && !page.next_page_token().empty())
      next = std::async(std::launch::async, fetch);
    for (int place = 0; place < count; ++place)
      visit(*page.mutable_jobs(place));
    if (!next.valid()) return absl::OkStatus();
    page.mutable_jobs()->DeleteSubrange(0, page.jobs_size());
    ASSIGN_OR_RETURN(page, next.get());
  }
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs(
    v1::ListJobsRequest request, int limit) const {
  std::vector<v1::Job> jobs;
  RETURN_IF_ERROR(VisitJobs(std::move(request), limit, [&](v1::Job& job) {
    jobs.push_back(std::move(job));
  }));
  return jobs;
}

absl::StatusOr<v1::Job> Client::Update(
    const v1::UpdateJobRequest& request) const {
  ASSIGN_OR_RETURN(const v1::UpdateJobResponse response,
                   InvalidIfTooLarge(transport_->Call(
                       transport_->jobs, &JobStub::UpdateJob, request)));
  return response.job();
}

absl::StatusOr<v1::Job> Client::Cancel(int64_t id,
                                       const std::string& comment) const {
  v1::CancelJobRequest request;
  request.set_id(id);
  request.set_comment(comment);
  ASSIGN_OR_RETURN(
      const v1::CancelJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::CancelJob, request));
  return response.job();
}

absl::Status Client::Abandon(int64_t id) const {
  v1::CancelJobRequest request;
  request.set_id(id);
  request.set_terminal_closed(true);
  return transport_->Call(transport_->jobs, &JobStub::CancelJob, request)
      .status();
}

absl::StatusOr<v1::Job> Client::Hold(int64_t id, bool stop) const {
  v1::HoldJobRequest request;
  request.set_id(id);
  request.set_stop(stop);
  ASSIGN_OR_RETURN(
      const v1::HoldJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::HoldJob, request));
  return response.job();
}

absl::Status Client::Requeue(const v1::Job& job) const {
  v1::HoldJobRequest request;
  request.set_id(job.id());
  request.set_stop(true);
  request.set_release(true);
  request.set_up_to_attempt(job.attempts_size());
  return transport_->Call(transport_->jobs, &JobStub::HoldJob, request)
      .status();
}

absl::StatusOr<v1::Job> Client::Release(int64_t id) const {
  v1::ReleaseJobRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(
      const v1::ReleaseJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::ReleaseJob, request));
  return response.job();
}

absl::StatusOr<v1::ExplainJobResponse> Client::Explain(int64_t id,
                                                       bool watch_ranks) const {
  v1::ExplainJobRequest request;
  request.set_id(id);
  request.set_watch_ranks(watch_ranks);
  return transport_->Call(transport_->jobs, &JobStub::ExplainJob, request);
}

absl::StatusOr<v1::GetStacksResponse> Client::GetStacks(int64_t id) const {
  v1::GetStacksRequest request;
  request.set_id(id);
  return transport_->Call(transport_->jobs, &JobStub::GetStacks, request);
}

absl::StatusOr<std::vector<v1::Node>> Client::ListNodes() const {
  return transport_->List(transport_->nodes, &NodeStub::ListNodes,
                          &v1::ListNodesResponse::mutable_nodes);
}

absl::StatusOr<v1::Node> Client::DrainNode(
    const v1::DrainNodeRequest& request) const {
  return NodeOf(
      transport_->Call(transport_->nodes, &NodeStub::DrainNode, request));
}

absl::StatusOr<v1::Node> Client::ResumeNode(
    const v1::ResumeNodeRequest& request) const {
  return NodeOf(
      transport_->Call(transport_->nodes, &NodeStub::ResumeNode, request));
}

absl::StatusOr<v1::Node> Client::WithholdGpus(
    const v1::WithholdGpusRequest& request) const {
  return NodeOf(
      transport_->Call(transport_->nodes, &NodeStub::WithholdGpus, request));
}

absl::StatusOr<v1::Node> Client::OfferGpus(
    const v1::OfferGpusRequest& request) const {
  return NodeOf(
      transport_->Call(transport_->nodes, &NodeStub::OfferGpus, request));
}

absl::StatusOr<v1::Node> Client::LabelNode(
    const v1::LabelNodeRequest& request) const {
  return NodeOf(
      transport_->Call(transport_->nodes, &NodeStub::LabelNode, request));
}

absl::Status Client::DeleteNode(const std::string& name, bool force) const {
  v1::DeleteNodeRequest request;
  request.set_name(name);
  request.set_force(force);
  return transport_->Call(transport_->nodes, &NodeStub::DeleteNode, request)
      .status();
}

absl::StatusOr<std::vector<v1::Queue>> Client::ListQueues() const {
  return transport_->List(transport_->sharing, &SharingStub::ListQueues,
                          &v1::ListQueuesResponse::mutable_queues);
}

absl::StatusOr<v1::Queue> Client::SetQueue(
    const v1::SetQueueRequest& request) const {
  ASSIGN_OR_RETURN(
      const v1::SetQueueResponse response,
      transport_->Call(transport_->sharing, &SharingStub::SetQueue, request));
  return response.queue();
}

absl::Status Client::DeleteQueue(const std::string& name) const {
  v1::DeleteQueueRequest request;
  request.set_name(name);
  return transport_
      ->Call(transport_->sharing, &SharingStub::DeleteQueue, request)
      .status();
}

absl::StatusOr<std::vector<v1::User>> Client::ListUsers() const {
  return transport_->List(transport_->sharing, &SharingStub::ListUsers,
                          &v1::ListUsersResponse::mutable_users);
}

absl::StatusOr<v1::User> Client::SetUser(
    const v1::SetUserRequest& request) const {
  ASSIGN_OR_RETURN(
      const v1::SetUserResponse response,
      transport_->Call(transport_->sharing, &SharingStub::SetUser, request));
  return response.user();
}

absl::StatusOr<v1::Job> Client::Watch(
    int64_t id, absl::Time deadline,
    absl::FunctionRef<bool(const v1::Job&)> is_enough) const {
  v1::WatchJobRequest request;
  request.set_id(id);
  std::optional<v1::Job> result;
  const absl::Status status = transport_->RetryWhileUnavailable(deadline, [&] {
    return transport_->Read(
        transport_->jobs, &JobStub::WatchJob, request, deadline,
        [&](const v1::WatchJobResponse& response) {
          if (is_enough(response.job()) || response.job().has_end_time())
            result = response.job();
          return result ? absl::CancelledError() : absl::OkStatus();
        });
  });
  if (result) return *std::move(result);
  return status.ok() ? absl::InternalError(
                           "the scheduler stopped reporting on a job that had "
                           "not ended")
                     : status;
}

absl::Status Client::StreamLogs(v1::StreamLogsRequest request,
                                Reader<v1::StreamLogsResponse> read) const {
  return transport_->RetryWhileUnavailable(
      request.follow() ? absl::InfiniteFuture() : SteadyNow() + kOutageTimeout,
      [&] {
        return transport_->Read(transport_->jobs, &JobStub::StreamLogs, request,
                                absl::InfiniteFuture(),
                                [&](const v1::StreamLogsResponse& chunk) {
                                  (*request.mutable_offsets())[chunk.rank()] =
                                      chunk.offset() + std::ssize(chunk.data());
                                  request.set_attempt(chunk.attempt());
                                  return read(chunk);
                                });
      });
}

absl::Status Client::ReadMetrics(const v1::ReadMetricsRequest& request,
                                 Reader<v1::ReadMetricsResponse> read) const {
  return transport_->Read(transport_->jobs, &JobStub::ReadMetrics, request,
                          absl::InfiniteFuture(), read);
}

absl::StatusOr<std::vector<v1::FileEntry>> Client::ListOutputs(
    v1::ListOutputsRequest request) const {
  return transport_->List(transport_->jobs, &JobStub::ListOutputs,
                          &v1::ListOutputsResponse::mutable_entries, INT64_MAX,
                          std::move(request));
}

absl::Status Client::ReadOutputs(const v1::ReadOutputsRequest& request,
                                 Reader<v1::ReadOutputsResponse> read) const {
  return transport_->Read(transport_->jobs, &JobStub::ReadOutputs, request,
                          absl::InfiniteFuture(), read);
}

absl::Status Client::ReadBackup(Reader<v1::ReadBackupResponse> read) const {
  return transport_->Read(transport_->cluster, &ClusterStub::ReadBackup,
                          v1::ReadBackupRequest(), absl::InfiniteFuture(),
                          read);
}

}  // namespace muster::cli
