#include "scheduler/web/web_server.h"

#include <openssl/ssl.h>

#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"
#include "scheduler/web/connection_threads.h"
#include "scheduler/web/routes.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kMostApiBodyBytes = 65 * kMiB;
constexpr int64_t kMostOtherBodyBytes = 4 * kKiB;
constexpr size_t kLongestPathBytes = kKiB;

httplib::Headers SafetyHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src "
           "'self'; connect-src 'self'; worker-src 'self'; base-uri 'none'; "
           "form-action 'none'; frame-ancestors 'none'; "
           "require-trusted-types-for 'script'"},
          {"X-Content-Type-Options", "nosniff"},
          {"Referrer-Policy", "no-referrer"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"}};
}

// Before the body is read.
absl::Status Screen(const httplib::Request& request) {
  // The routes are regular expressions, whose matching takes stack.
  if (request.path.size() > kLongestPathBytes)
    return absl::InvalidArgumentError(
        "the URL's path is too long to be one of the page's");
  const bool is_api = request.path.starts_with("/api/");
  const bool is_private = is_api || request.path.starts_with("/files/") ||
                          request.path == "/session";
  // To a cookie, another port of this host is the same site.
  if (const std::string site =
          request.get_header_value("Sec-Fetch-Site", "none");
      is_private && site != "same-origin" && site != "none")
    return absl::PermissionDeniedError(
        "this request came from another site; open Muster's own page");
  if (request.has_header("Content-Encoding") ||
      request.has_header("Transfer-Encoding"))
    return absl::InvalidArgumentError(
        "send the body as it is, with a Content-Length");
  const int64_t limit = is_api ? kMostApiBodyBytes : kMostOtherBodyBytes;
  if (int64_t length = 0;
      !absl::SimpleAtoi(request.get_header_value("Content-Length", "0"),
                        &length) ||
      length > limit)
    return absl::OutOfRangeError(absl::StrCat("the body is over the limit of ",
                                              limit,
                                              " bytes; send less at a time"));
  return absl::OkStatus();
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kUnimplemented:
      return 404;
    case absl::StatusCode::kFailedPrecondition:
      return 409;
    case absl::StatusCode::kOutOfRange:
      return 413;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

// It reads the files at each handshake, so that a renewal needs no restart.
std::unique_ptr<httplib::Server> MakeTlsServer(const Path& certificate,
                                               const Path& key) {
  using Files = std::pair<Path, Path>;
  auto server =
      std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str());
  if (!server->is_valid()) return server;
  static absl::NoDestructor<Files> files;
  *files = {certificate, key};
  SSL_CTX_set_cert_cb(
      static_cast<SSL_CTX*>(server->tls_context()),
      [](SSL* session, void* /*argument*/) {
        return SSL_use_certificate_chain_file(session, files->first.c_str()) ==
                       1
                   ? SSL_use_PrivateKey_file(session, files->second.c_str(),
                                             SSL_FILETYPE_PEM)
                   : 0;
      },
      nullptr);
  return server;
}

void Tune(httplib::Server& http) {
  // Not the library's SO_REUSEPORT, with which two schedulers would share it.
  http.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  http.set_tcp_nodelay(true);
  http.set_keep_alive_max_count(10'000);
  http.set_write_timeout(60);
  http.new_task_queue = [] { return new ConnectionThreads(); };
}

}  // namespace

std::string PercentEncoded(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    if (absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_') {
      text += c;
    } else {
      absl::StrAppendFormat(&text, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return text;
}

void Refuse(const absl::Status& status, httplib::Response& response) {
  response.status = HttpStatusOf(status.code());
  response.set_header("Cache-Control", "no-store");
  response.set_header("grpc-status", absl::StrCat(status.raw_code()));
  response.set_header("grpc-message", PercentEncoded(status.message()));
  response.set_content(
      nlohmann::json({{"error", status.message()}})
          .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
      "application/json");
}

WebServer::WebServer() = default;

WebServer::~WebServer() {
  // It serves until the process ends, which runs no destructor.
  CHECK(!listener_.joinable());
}

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Bind(
    const WebOptions& options, const Address& grpc_address,
    const Path& certificate, const Path& key) {
  Address address = options.address.value_or(
      Address{grpc_address.host, grpc_address.port + 1});
  if (key.empty() && !address.IsLoopback())
    return absl::InvalidArgumentError(
        absl::StrCat("serving the web page on ", address.ToString(),
                     " needs TLS, or sign-ins would cross the network in plain "
                     "text; give --tls-cert and --tls-key"));
  // A page that is kept to loopback is for SSH tunnels, or a proxy.
  const bool tls =
      !key.empty() && (!address.IsLoopback() || grpc_address.IsLoopback());
  std::unique_ptr<WebServer> server(new WebServer());
  const auto listen_on = [&](int port) {
    server->http_ = tls ? MakeTlsServer(certificate, key)
                        : std::make_unique<httplib::Server>();
    Tune(*server->http_);
    if (port == 0) return server->http_->bind_to_any_port(address.host);
    return port <= UINT16_MAX && server->http_->bind_to_port(address.host, port)
               ? port
               : -1;
  };
  int port = listen_on(address.port);
  if (port < 0 && !options.address) {
    port = listen_on(0);
    LOG_IF(WARNING, port > 0)
        << "Port " << address.port << " is in use, so the web page is on port "
        << port << " until the next start; --web-listen chooses one";
  }
  if (port < 0)
    return absl::UnavailableError(
        absl::StrCat("cannot serve the web page on ", address.ToString(),
                     "; check that the address is this machine's and the port "
                     "is free, or give another with --web-listen"));
  server->host_ = address.host;
  server->address_.set_url(options.url);
  server->address_.set_port(port);
  server->address_.set_tls(tls);
  return server;
}

void WebServer::Start(Gateway gateway) {
  gateway.https = address_.url().empty() ? address_.tls()
                                         : address_.url().starts_with("https:");
  gateway_.emplace(std::move(gateway));
  http_->set_default_headers(SafetyHeaders());
  http_->set_pre_routing_handler([this](const httplib::Request& request,
                                        httplib::Response& response) {
    absl::Status status = Screen(request);
    if (IsUnauthenticatedRequest(*gateway_, request))
      status.Update(gateway_->tokens.AdmitUnauthenticated(request.remote_addr));
    if (status.ok()) return httplib::Server::HandlerResponse::Unhandled;
    Refuse(status, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  AddSessionRoutes(*gateway_, *http_);
  AddApiRoute(*gateway_, *http_);
  AddFileRoutes(*gateway_, *http_);
  AddMetricsRoute(*gateway_, *http_);
  AddPageRoute(*http_);
  listener_ = std::thread([this] {
    // The library gives up on errors that pass, such as a lack of buffers.
    for (http_->listen_after_bind();; http_->listen(host_, address_.port())) {
      LOG(ERROR)
          << "The web page's port takes no connections; opening it again";
      http_->stop();  // Lets it start anew.
      absl::SleepFor(absl::Seconds(1));
    }
  });
}

}  // namespace muster::scheduler
