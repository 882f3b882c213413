#ifndef MUSTER_SCHEDULER_WEB_WEB_SERVER_H_
#define MUSTER_SCHEDULER_WEB_WEB_SERVER_H_

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "grpcpp/channel.h"
#include "muster/v1/web_service.pb.h"
#include "scheduler/auth/sessions.h"
#include "scheduler/auth/tokens.h"

namespace httplib {
class Server;
}  // namespace httplib

namespace muster::scheduler {

struct WebOptions {
  // Unset is the port after gRPC's, or if that is taken, any.
  std::optional<Address> address;
  std::string url;  // What users type, if a proxy stands between.
};

// All that the routes can reach. So a page can do nothing but what a caller of
// the API could.
struct Gateway {
  const Tokens& tokens;
  Sessions& sessions;
  // To the services, past the gate of the gRPC port.
  std::shared_ptr<grpc::Channel> channel;
  std::string cluster_id;
  bool https = false;
};

// Serves the web page, and the API to it.
class WebServer {
 public:
  // Takes the port. The two paths are empty for plain text.
  static absl::StatusOr<std::unique_ptr<WebServer>> Bind(
      const WebOptions& options, const Address& grpc_address,
      const Path& certificate, const Path& key);
  ~WebServer();

  const v1::GetWebAddressResponse& address() const { return address_; }

  // For as long as the process lives.
  void Start(Gateway gateway);

 private:
  WebServer();

  std::unique_ptr<httplib::Server> http_;
  std::string host_;
  v1::GetWebAddressResponse address_;
  std::optional<Gateway> gateway_;
  std::thread listener_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_WEB_SERVER_H_
