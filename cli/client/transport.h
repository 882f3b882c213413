// How the Client's calls travel: deadlines, retries and paging.

#ifndef MUSTER_CLI_CLIENT_TRANSPORT_H_
#define MUSTER_CLI_CLIENT_TRANSPORT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/client/client.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "common/s3/s3.h"
#include "muster/v1/access_service.grpc.pb.h"
#include "muster/v1/cluster_service.grpc.pb.h"
#include "muster/v1/data_service.grpc.pb.h"
#include "muster/v1/experiment_service.grpc.pb.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "muster/v1/node_service.grpc.pb.h"
#include "muster/v1/pool_service.grpc.pb.h"
#include "muster/v1/sharing_service.grpc.pb.h"
#include "muster/v1/web_service.grpc.pb.h"

namespace muster::cli {

using AccessStub = v1::AccessService::Stub;
using JobStub = v1::JobService::Stub;
using NodeStub = v1::NodeService::Stub;
using PoolStub = v1::PoolService::Stub;
using SharingStub = v1::SharingService::Stub;
using DataStub = v1::DataService::Stub;
using ExperimentStub = v1::ExperimentService::Stub;
using ClusterStub = v1::ClusterService::Stub;
using WebStub = v1::WebService::Stub;

// At first contact: a refusal is believed soon, and silence a little later.
inline constexpr absl::Duration kRefusalTimeout = absl::Seconds(1);
inline constexpr absl::Duration kSilenceTimeout = absl::Milliseconds(3500);
inline constexpr absl::Duration kTakeoverTimeout = absl::Seconds(15);
// Once the scheduler has answered, a break is likely a restart.
inline constexpr absl::Duration kOutageTimeout = absl::Seconds(30);
inline constexpr absl::Duration kBucketOutageTimeout = absl::Minutes(5);
inline constexpr absl::Duration kRetryPause = absl::Milliseconds(200);
// For a call that may have to look at a million files.
inline constexpr absl::Duration kBulkTimeout = absl::Minutes(10);
inline constexpr int kPageSize = 1000;
inline constexpr std::string_view kSilent = "it does not answer";

class Client::Transport {
 public:
  Transport(Connection connection, Settings settings,
            std::function<void(std::string_view)> tell)
      : connection(std::move(connection)),
        access(this->connection.channel()),
        jobs(this->connection.channel()),
        nodes(this->connection.channel()),
        pools(this->connection.channel()),
        sharing(this->connection.channel()),
        cluster(this->connection.channel()),
        data(this->connection.channel()),
        experiments(this->connection.channel()),
        web(this->connection.channel()),
        settings_(std::move(settings)),
        tell_(std::move(tell)) {}

  absl::Status AwaitFirstContact() {
    const absl::Time start = SteadyNow();
    const std::shared_ptr<grpc::Channel> held = connection.channel();
    grpc::Channel& channel = *held;
    const bool has_standby = absl::StrContains(settings_.address, ',');
    for (auto state = channel.GetState(true); state != GRPC_CHANNEL_READY;
         state = channel.GetState(true)) {
      const bool refused = state == GRPC_CHANNEL_TRANSIENT_FAILURE;
      const absl::Duration patience =
          std::max(refused ? kRefusalTimeout : kSilenceTimeout,
                   has_standby ? kTakeoverTimeout : absl::ZeroDuration());
      if (channel.WaitForStateChange(
              state, DeadlineIn(start + patience - SteadyNow())))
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
  absl::Status RetryWhileUnavailable(
      const absl::Time& deadline,
      absl::FunctionRef<absl::Status()> attempt) const {
    absl::Time last_bucket_note = absl::InfinitePast();
    for (absl::Time last_failure = absl::InfinitePast();;
         absl::SleepFor(kRetryPause)) {
      const absl::Status status = attempt();
      if (absl::IsUnauthenticated(status))
        return At(
            absl::StrCat("the scheduler at ", settings_.address,
                         " refused MUSTER_TOKEN, --token or the saved token"),
            status);
      if (!absl::IsUnavailable(status)) return status;
      if (absl::StrContains(status.message(), kBucketIsAway)) {
        if (SteadyNow() >= deadline + kBucketOutageTimeout) return status;
        if (SteadyNow() - last_bucket_note < absl::Minutes(1)) continue;
        last_bucket_note = SteadyNow();
        tell_(
            absl::StrCat("This command keeps trying: ", status.message(), "."));
        continue;
      }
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
      const Request& request, absl::Duration timeout = kOutageTimeout) const {
    Response response;
    RETURN_IF_ERROR(RetryWhileUnavailable(SteadyNow() + kOutageTimeout, [&] {
      const absl::Status status = FromGrpc((stub.*method)(
          connection.NewCall(timeout).get(), request, &response));
      return absl::IsDeadlineExceeded(status) ? absl::UnavailableError(kSilent)
                                              : status;
    }));
    return response;
  }

  // Joins the `items` of every page, up to `limit`.
  template <typename Stub, typename Request, typename Response, typename Item>
  absl::StatusOr<std::vector<Item>> List(
      Stub& stub,
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      google::protobuf::RepeatedPtrField<Item>* (Response::*items)(),
      int64_t limit = INT64_MAX, Request request = {}) const {
    std::vector<Item> all;
    do {
      request.set_page_size(static_cast<int>(
          std::min<int64_t>(kPageSize, limit - std::ssize(all))));
      ASSIGN_OR_RETURN(Response page, Call(stub, method, request));
      std::ranges::move(*(page.*items)(), std::back_inserter(all));
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty() && std::ssize(all) < limit);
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

  const Settings& settings() const { return settings_; }
  void Tell(std::string_view sentence) const { tell_(sentence); }

  const Connection connection;
  AccessStub access;
  JobStub jobs;
  NodeStub nodes;
  PoolStub pools;
  SharingStub sharing;
  ClusterStub cluster;
  DataStub data;
  ExperimentStub experiments;
  WebStub web;

 private:
  absl::Status Unreachable(std::string_view cause) const {
    const char* local_remedy =
        cause == kSilent ? "its process, whose pid is in local/scheduler.pid "
                           "of Muster's home, is paused or stuck; continue it, "
                           "or kill it and run `muster up`"
                         : "start it with `muster up`";
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the scheduler at ", settings_.address, " (", cause, "); ",
        settings_.local ? local_remedy
        : settings_.ca_file.empty()
            ? "check that it runs there (`muster up` starts one here), and "
              "check MUSTER_ADDRESS and, for TLS, MUSTER_CA_FILE"
            : "check that it runs there (`muster service start` on the head), "
              "and check the address and the authority, or MUSTER_ADDRESS and "
              "MUSTER_CA_FILE"));
  }

  const Settings settings_;
  const std::function<void(std::string_view)> tell_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_CLIENT_TRANSPORT_H_
