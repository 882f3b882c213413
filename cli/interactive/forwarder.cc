#include "cli/interactive/forwarder.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<Forwarder> Forwarder::Listen(int port) {
  UniqueFd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  if (bind(listener.get(), generic, length) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &length) != 0)
    return absl::FailedPreconditionError(
        absl::StrCat(ErrnoError("listen on port", absl::StrCat(port)).message(),
                     "; choose another --local-port"));
  return Forwarder(std::move(listener), ntohs(address.sin_port));
}

void Forwarder::Serve(const Client& client,
                      const v1::TunnelTarget& target) const {
  absl::Mutex mutex;
  std::string last_failure;  // A browser opens many connections at once.
  while (true) {
    UniqueFd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted.valid()) {
      absl::SleepFor(absl::Milliseconds(100));
      continue;
    }
    std::thread([&, connection = std::move(accepted)] {
      const absl::StatusOr<v1::OpenTunnelResponse::End> end =
          client.Tunnel(target, {connection.get(), connection.get()});
      // Trouble with the local connection is its owner's to report.
      if (absl::IsAborted(end.status())) return;
      const std::string failure(end.ok() ? end->failure()
                                         : end.status().message());
      const absl::MutexLock lock(mutex);
      if (std::exchange(last_failure, failure) != failure && !failure.empty())
        Note("A connection failed: " + failure);
    }).detach();
  }
}

}  // namespace muster::cli
