#include "agent/exec/job_nodes.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tls/job_key.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace muster::agent {
namespace {

constexpr std::chrono::minutes kPatience(5);

std::shared_ptr<grpc::Channel> ChannelTo(const Address& address,
                                         const steps::v1::Batch& batch) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kStepsHostName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  return grpc::CreateCustomChannel(
      address.ToString(),
      grpc::SslCredentials(
          {batch.certificate(), batch.key(), batch.certificate()}),
      arguments);
}

}  // namespace

absl::StatusOr<JobNodes> JobNodes::Find(steps::v1::Batch batch) {
  JobNodes job = {
      .batch = std::move(batch),
      .nodes = absl::StrSplit(GetEnv("MUSTER_NODES"), ',', absl::SkipEmpty())};
  // The user's own ports come first.
  const int64_t offset =
      ParseInteger(GetEnv("MUSTER_STEP_PORT"), 0, kMaxPorts).value_or(0);
  for (const std::string_view address :
       absl::StrSplit(GetEnv("MUSTER_ADDRESSES"), ',', absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(job.addresses.emplace_back(), Address::Parse(address));
    job.addresses.back().port += static_cast<int>(offset);
  }
  const std::string secret =
      ReadFile(Path(GetEnv("MUSTER_TASK_DIR")) / kSecretAttachmentFile,
               64 * kMiB)
          .value_or("");
  job.own_rank = static_cast<int>(
      std::ranges::find(job.nodes, GetEnv("MUSTER_NODE")) - job.nodes.begin());
  if (!job.batch.MergeFromString(secret) || job.batch.certificate().empty() ||
      job.own_rank == job.size() || job.addresses.size() != job.nodes.size())
    return absl::FailedPreconditionError(
        "this is neither a job with --mpi nor one of a Slurm script");
  return job;
}

std::optional<int> JobNodes::RankOf(std::string_view host) const {
  const std::string name = absl::AsciiStrToLower(host);
  for (int node = 0; node < size(); ++node) {
    const Address& address = addresses[node];
    if (absl::EqualsIgnoreCase(name, nodes[node]) ||
        name == (address.IsLoopback() ? LoopbackOfNode(node) : address.host))
      return node;
  }
  return std::nullopt;
}

std::unique_ptr<steps::v1::StepService::Stub> JobNodes::Reach(int node) const {
  return steps::v1::StepService::NewStub(ChannelTo(addresses[node], batch));
}

absl::StatusOr<std::unique_ptr<steps::v1::StepService::Stub>>
JobNodes::AwaitNode(int node) const {
  const auto channel = ChannelTo(addresses[node], batch);
  if (!channel->WaitForConnected(std::chrono::system_clock::now() + kPatience))
    return absl::UnavailableError(absl::StrCat(
        "the job's node ", nodes[node], " does not answer at ",
        addresses[node].ToString(),
        "; ask an admin to open the jobs' ports between the nodes"));
  return steps::v1::StepService::NewStub(channel);
}

absl::Status JobNodes::Finish(int node, int exit_status) const {
  ASSIGN_OR_RETURN(const auto stub, AwaitNode(node));
  grpc::ClientContext call;
  call.set_deadline(std::chrono::system_clock::now() + kPatience);
  steps::v1::FinishRequest request;
  request.set_exit_status(exit_status);
  steps::v1::FinishResponse response;
  stub->Finish(&call, request, &response);  // It may exit before it answers.
  return absl::OkStatus();
}

absl::Status JobNodes::FinishOthers() const {
  for (int other = 1; other < size(); ++other)
    RETURN_IF_ERROR(
        At("its command has succeeded, but its other nodes cannot be told",
           Finish(other, 0)));
  return absl::OkStatus();
}

std::unique_ptr<grpc::ClientContext> PatientCall() {
  auto call = std::make_unique<grpc::ClientContext>();
  call->set_wait_for_ready(true);
  return call;
}

}  // namespace muster::agent
