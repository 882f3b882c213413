// What the web server's routes share.

#ifndef MUSTER_SCHEDULER_WEB_ROUTES_H_
#define MUSTER_SCHEDULER_WEB_ROUTES_H_

#include <httplib.h>

#include <string>

#include "absl/status/statusor.h"
#include "scheduler/web/web_server.h"

namespace muster::scheduler {

// A file for each.
void AddSessionRoutes(const Gateway& gateway, httplib::Server& http);
void AddApiRoute(const Gateway& gateway, httplib::Server& http);
void AddFileRoutes(const Gateway& gateway, httplib::Server& http);
void AddMetricsRoute(const Gateway& gateway, httplib::Server& http);
void AddPageRoute(httplib::Server& http);

// The `authorization` for the calls that a request leads to: its own, or that
// of its browser's session. It is yet to be checked. A request for a file shows
// a ticket instead of the session's key.
absl::StatusOr<std::string> AuthorizationOf(const Gateway& gateway,
                                            const httplib::Request& request);

// Whether it has neither a valid token nor the cookie of a session.
bool IsUnauthenticatedRequest(const Gateway& gateway,
                              const httplib::Request& request);

// Answers with an HTTP status, and the message as JSON and for gRPC-Web.
void Refuse(const absl::Status& status, httplib::Response& response);

// A handler that refuses the request if `serve` fails.
inline httplib::Server::Handler Route(
    const Gateway& gateway,
    absl::Status (*serve)(const Gateway&, const httplib::Request&,
                          httplib::Response&)) {
  return [&gateway, serve](const httplib::Request& request,
                           httplib::Response& response) {
    if (const absl::Status status = serve(gateway, request, response);
        !status.ok())
      Refuse(status, response);
  };
}

// As gRPC's `grpc-message` and a `filename*` have it.
std::string PercentEncoded(std::string_view bytes);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_ROUTES_H_
