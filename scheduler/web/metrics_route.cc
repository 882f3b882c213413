// Serves Prometheus.

#include <optional>
#include <string>

#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/web/raw_call.h"
#include "scheduler/web/routes.h"

namespace muster::scheduler {
namespace {

absl::Status SendMonitoring(const Gateway& gateway,
                            const httplib::Request& request,
                            httplib::Response& response) {
  const std::string method = "/muster.v1.ClusterService/ReadMonitoring";
  const std::string authorization = request.get_header_value("Authorization");
  RETURN_IF_ERROR(gateway.tokens.Authorize(authorization, method));
  RawCall call(gateway.channel, method, authorization);
  if (call.Write("")) call.EndWrites();
  v1::ReadMonitoringResponse reply;
  const std::optional<std::string> message = call.Read();
  RETURN_IF_ERROR(FromGrpc(call.Finish()));
  if (!message || !reply.ParseFromString(*message))
    return absl::InternalError("a reply cannot be read");
  response.set_header("Cache-Control", "no-store");
  response.set_content(reply.text(),
                       "text/plain; version=0.0.4; charset=utf-8");
  return absl::OkStatus();
}

}  // namespace

void AddMetricsRoute(const Gateway& gateway, httplib::Server& http) {
  http.Get("/metrics", Route(gateway, SendMonitoring));
}

}  // namespace muster::scheduler
