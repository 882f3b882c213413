// Relays gRPC-Web to the services, whatever the method.

#include <memory>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/web/frames.h"
#include "scheduler/web/raw_call.h"
#include "scheduler/web/routes.h"

namespace muster::scheduler {
namespace {

constexpr char kGrpcWeb[] = "application/grpc-web+proto";
constexpr size_t kBytesToAWrite = 64 * kKiB;

// A browser has six connections for all its tabs.
absl::Status CheckItEnds(std::string_view method, std::string_view message) {
  v1::StreamLogsRequest logs;
  if (method == "/muster.v1.JobService/WatchJob" ||
      (method == "/muster.v1.JobService/StreamLogs" &&
       logs.ParseFromString(message) && logs.follow()))
    return absl::InvalidArgumentError(
        "no call stays open over HTTP; ask again when WebService.GetRevision "
        "changes, or use gRPC");
  return absl::OkStatus();
}

// Passes a body's messages on as they arrive.
class RequestRelay {
 public:
  RequestRelay(std::string_view method, RawCall& call)
      : method_(method), call_(call) {}

  absl::Status Add(std::string_view bytes) {
    return frames_.Add(
        bytes, [this](std::string_view message) { return Pass(message); });
  }

  absl::Status End() {
    RETURN_IF_ERROR(frames_.End());
    if (listens_) call_.EndWrites();
    return absl::OkStatus();
  }

 private:
  absl::Status Pass(std::string_view message) {
    RETURN_IF_ERROR(CheckItEnds(method_, message));
    // Any other call would wait for its replies to be read, and this for it.
    if (++messages_ > 1 && method_ != "/muster.v1.BlobService/UploadBlobs")
      return absl::InvalidArgumentError("this call takes one message");
    listens_ = listens_ && call_.Write(message);
    return absl::OkStatus();
  }

  std::string_view method_;
  RawCall& call_;
  FrameReader frames_;
  int64_t messages_ = 0;
  bool listens_ = true;
};

bool SendReplies(RawCall& call, httplib::DataSink& sink) {
  std::string frames;
  while (const std::optional<std::string> message = call.Read()) {
    AppendFrame(kMessageFrame, *message, frames);
    if (frames.size() < kBytesToAWrite) continue;
    if (!sink.write(frames.data(), frames.size())) return false;
    frames.clear();
  }
  const grpc::Status status = call.Finish();
  AppendFrame(kTrailersFrame,
              absl::StrCat(
                  "grpc-status: ", status.error_code(), "\r\ngrpc-message: ",
                  PercentEncoded(status.error_message()), "\r\n",
                  status.error_details().empty()
                      ? ""
                      : absl::StrCat("grpc-status-details-bin: ",
                                     absl::Base64Escape(status.error_details()),
                                     "\r\n")),
              frames);
  if (!sink.write(frames.data(), frames.size())) return false;
  sink.done();
  return true;
}

absl::Status Relay(const Gateway& gateway, const httplib::Request& request,
                   const httplib::ContentReader& read_body,
                   httplib::Response& response) {
  const std::string method = request.matches[1];
  ASSIGN_OR_RETURN(const std::string authorization,
                   AuthorizationOf(gateway, request));
  RETURN_IF_ERROR(gateway.tokens.Authorize(authorization, method));
  if (const std::string type = request.get_header_value("Content-Type");
      type != kGrpcWeb && type != "application/grpc-web")
    return absl::InvalidArgumentError(absl::StrCat("send ", kGrpcWeb));
  if (method.starts_with("/muster.v1.TunnelService/"))
    return absl::InvalidArgumentError("a tunnel needs gRPC");

  const auto call =
      std::make_shared<RawCall>(gateway.channel, method, authorization);
  RequestRelay relay(method, *call);
  absl::Status passed;
  const bool read = read_body([&](const char* data, size_t size) {
    passed = relay.Add({data, size});
    return passed.ok();
  });
  RETURN_IF_ERROR(passed);
  RETURN_IF_ERROR(read ? relay.End()
                       : absl::InvalidArgumentError("the body broke off"));
  response.set_header("Cache-Control", "no-store");
  response.set_chunked_content_provider(
      kGrpcWeb, [call](size_t /*offset*/, httplib::DataSink& sink) {
        return SendReplies(*call, sink);
      });
  return absl::OkStatus();
}

}  // namespace

void AddApiRoute(const Gateway& gateway, httplib::Server& http) {
  http.Post(
      R"(/api(/muster\.v1\.\w{1,64}/\w{1,64}))",
      [&gateway](const httplib::Request& request, httplib::Response& response,
                 const httplib::ContentReader& read_body) {
        if (const absl::Status status =
                Relay(gateway, request, read_body, response);
            !status.ok())
          Refuse(status, response);
      });
}

}  // namespace muster::scheduler
