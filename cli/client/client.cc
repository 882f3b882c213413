#include "cli/client/client.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "muster/v1/cluster_service.grpc.pb.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "muster/v1/node_service.grpc.pb.h"
#include "muster/v1/sharing_service.grpc.pb.h"

namespace muster::cli {
namespace {

using JobStub = v1::JobService::Stub;
using NodeStub = v1::NodeService::Stub;
using SharingStub = v1::SharingService::Stub;
using ClusterStub = v1::ClusterService::Stub;

// At first contact: a refusal is believed soon, and silence a little later.
constexpr absl::Duration kPatienceWithRefusal = absl::Seconds(1);
constexpr absl::Duration kPatienceWithSilence = absl::Milliseconds(3500);
// Once the scheduler has answered, a break is likely a restart.
constexpr absl::Duration kPatienceWithBreak = absl::Seconds(30);
constexpr absl::Duration kRetryPause = absl::Milliseconds(200);
constexpr int kPageSize = 1000;
constexpr std::string_view kSilent = "it does not answer";

template <typename Response>
absl::StatusOr<v1::Node> NodeOf(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return response->node();
}

}  // namespace

class Client::Transport {
 public:
  Transport(Connection connection, Settings settings,
            std::function<void(std::string_view)> tell)
      : connection(std::move(connection)),
        jobs(this->connection.channel()),
        nodes(this->connection.channel()),
        sharing(this->connection.channel()),
        cluster(this->connection.channel()),
        settings_(std::move(settings)),
        tell_(std::move(tell)) {}

  absl::Status AwaitFirstContact() {
    const absl::Time start = SteadyNow();
    grpc::Channel& channel = *connection.channel();
    for (auto state = channel.GetState(true); state != GRPC_CHANNEL_READY;
         state = channel.GetState(true)) {
      const bool refused = state == GRPC_CHANNEL_TRANSIENT_FAILURE;
      if (channel.WaitForStateChange(
              state, DeadlineIn(start +
                                (refused ? kPatienceWithRefusal
                                         : kPatienceWithSilence) -
                                SteadyNow())))
        continue;
      if (!refused) return Unreachable(kSilent);
      // Only a call tells why the channel failed.
      v1::ListNodesResponse ignored;
      const std::string cause =
          nodes
              .ListNodes(connection.NewCall(absl::Milliseconds(300)).get(), {},
                         &ignored)
              .error_message();
      const size_t last = cause.rfind(": ");
      return Unreachable(last == std::string::npos ? cause
                                                   : cause.substr(last + 2));
    }
    return absl::OkStatus();
  }

  // Repeats `attempt` while the scheduler is unavailable, until the deadline,
  // which an attempt may move.
  absl::Status Persist(const absl::Time& deadline,
                       absl::FunctionRef<absl::Status()> attempt) const {
    for (absl::Time last_failure = absl::InfinitePast();;
         absl::SleepFor(kRetryPause)) {
      const absl::Status status = attempt();
      if (absl::IsUnauthenticated(status))
        return At(
            absl::StrCat("the scheduler at ", settings_.address,
                         " refused MUSTER_TOKEN, --token or the saved token"),
            status);
      if (!absl::IsUnavailable(status)) return status;
      if (SteadyNow() >= deadline) return Unreachable(status.message());
      if (SteadyNow() - std::exchange(last_failure, SteadyNow()) >
          absl::Seconds(5)) {
        tell_(absl::StrCat(
            "The scheduler at ", settings_.address,
            " is unavailable; jobs run on, and this command keeps trying."));
      }
    }
  }

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      Stub& stub,
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request) const {
    Response response;
    RETURN_IF_ERROR(Persist(SteadyNow() + kPatienceWithBreak, [&] {
      const absl::Status status = FromGrpc((stub.*method)(
          connection.NewCall(kPatienceWithBreak).get(), request, &response));
      return absl::IsDeadlineExceeded(status) ? absl::UnavailableError(kSilent)
                                              : status;
    }));
    return response;
  }

  // Joins the `items` of every page.
  template <typename Stub, typename Request, typename Response, typename Item>
  absl::StatusOr<std::vector<Item>> List(
      Stub& stub,
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      google::protobuf::RepeatedPtrField<Item>* (Response::*items)()) const {
    std::vector<Item> all;
    Request request;
    request.set_page_size(kPageSize);
    do {
      ASSIGN_OR_RETURN(Response page, Call(stub, method, request));
      std::ranges::move(*(page.*items)(), std::back_inserter(all));
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return all;
  }

  // Ends early, with its status, if `read` fails.
  template <typename Stub, typename Request, typename Response>
  absl::Status Read(Stub& stub,
                    std::unique_ptr<grpc::ClientReader<Response>> (
                        Stub::*method)(grpc::ClientContext*, const Request&),
                    const Request& request, absl::Time deadline,
                    std::type_identity_t<Reader<Response>> read) {
    const auto call = connection.NewCall(deadline - SteadyNow());
    const auto stream = (stub.*method)(call.get(), request);
    absl::Status status;
    for (Response response; status.ok() && stream->Read(&response);)
      status = read(response);
    if (!status.ok()) call->TryCancel();
    status.Update(FromGrpc(stream->Finish()));
    return status;
  }

  const Connection connection;
  JobStub jobs;
  NodeStub nodes;
  SharingStub sharing;
  ClusterStub cluster;

 private:
  absl::Status Unreachable(std::string_view cause) const {
    const char* local_remedy =
        cause == kSilent ? "its process, whose pid is in local/scheduler.pid "
                           "of Muster's home, is paused or stuck; continue it, "
                           "or kill it and run `muster up`"
                         : "start it with `muster up`";
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the scheduler at ", settings_.address, " (", cause, "); ",
        settings_.local
            ? local_remedy
            : "check that it runs there (`muster up` starts one here), and "
              "check MUSTER_ADDRESS and, for TLS, MUSTER_CA_FILE"));
  }

  const Settings settings_;
  const std::function<void(std::string_view)> tell_;
};

absl::StatusOr<Client> Client::Connect(
    const Settings& settings, std::function<void(std::string_view)> tell) {
  ASSIGN_OR_RETURN(Address address, Address::Parse(settings.address));
  ASSIGN_OR_RETURN(Connection connection,
                   Connection::Create(
                       {std::move(address), settings.token, settings.ca_file}));
  auto transport = std::make_shared<Transport>(std::move(connection), settings,
                                               std::move(tell));
  RETURN_IF_ERROR(transport->AwaitFirstContact());
  return Client(std::move(transport));
}

absl::Status Client::Upload(const LocalTree& tree,
                            const UploadProgress& progress) const {
  absl::Time deadline = SteadyNow() + kPatienceWithBreak;
  return transport_->Persist(deadline, [&] {
    return UploadTree(transport_->connection, tree,
                      [&](int64_t sent_bytes, int64_t total_bytes) {
                        deadline = SteadyNow() + kPatienceWithBreak;
                        progress(sent_bytes, total_bytes);
                      });
  });
}

absl::StatusOr<v1::Job> Client::Submit(const v1::JobSpec& spec) const {
  v1::SubmitJobRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(RandomHex(16));
  ASSIGN_OR_RETURN(
      const v1::SubmitJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::SubmitJob, request));
  return response.job();
}

absl::StatusOr<v1::Job> Client::GetJob(int64_t id) const {
  v1::GetJobRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(
      const v1::GetJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::GetJob, request));
  return response.job();
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs(
    v1::ListJobsRequest request, int limit) const {
  std::vector<v1::Job> jobs;
  const int64_t wanted = limit == 0 ? INT64_MAX : limit;
  do {
    // An array's page is of ids, of which few may match.
    request.set_page_size(request.array() != 0 && !request.states().empty()
                              ? kPageSize
                              : static_cast<int>(std::min<int64_t>(
                                    kPageSize, wanted - std::ssize(jobs))));
    ASSIGN_OR_RETURN(
        v1::ListJobsResponse page,
        transport_->Call(transport_->jobs, &JobStub::ListJobs, request));
    std::ranges::move(*page.mutable_jobs(), std::back_inserter(jobs));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && std::ssize(jobs) < wanted);
  jobs.resize(std::min(std::ssize(jobs), wanted));
  return jobs;
}

absl::StatusOr<v1::Job> Client::Update(
    const v1::UpdateJobRequest& request) const {
  ASSIGN_OR_RETURN(
      const v1::UpdateJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::UpdateJob, request));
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

absl::StatusOr<v1::Job> Client::Hold(int64_t id, bool stop) const {
  v1::HoldJobRequest request;
  request.set_id(id);
  request.set_stop(stop);
  ASSIGN_OR_RETURN(
      const v1::HoldJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::HoldJob, request));
  return response.job();
}

absl::StatusOr<v1::Job> Client::Release(int64_t id) const {
  v1::ReleaseJobRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(
      const v1::ReleaseJobResponse response,
      transport_->Call(transport_->jobs, &JobStub::ReleaseJob, request));
  return response.job();
}

absl::StatusOr<v1::ExplainJobResponse> Client::Explain(int64_t id) const {
  v1::ExplainJobRequest request;
  request.set_id(id);
  return transport_->Call(transport_->jobs, &JobStub::ExplainJob, request);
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
  const absl::Status status = transport_->Persist(deadline, [&] {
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
  return transport_->Persist(
      request.follow() ? absl::InfiniteFuture()
                       : SteadyNow() + kPatienceWithBreak,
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

absl::Status Client::ReadMetrics(int64_t id,
                                 Reader<v1::ReadMetricsResponse> read) const {
  v1::ReadMetricsRequest request;
  request.set_id(id);
  return transport_->Read(transport_->jobs, &JobStub::ReadMetrics, request,
                          absl::InfiniteFuture(), read);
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
