#include "cli/interactive/forwarder.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "common/base/address.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<Forwarder> Forwarder::Listen(const Client& client,
                                            const v1::Job& job,
                                            const v1::TunnelTarget& target,
                                            std::optional<int> local_port) {
  const v1::Attempt& attempt = *job.attempts().rbegin();
  if (target.node_rank() >= attempt.tasks_size())
    return absl::NotFoundError(absl::StrCat(
        "job ", job.id(), " has no node of rank ", target.node_rank(),
        "; its nodes are 0 to ", attempt.tasks_size() - 1));
  // On the job's own machine, that port is the job's to take.
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  const auto node = std::ranges::find(
      nodes, attempt.tasks(target.node_rank()).node(), &v1::Node::name);
  const bool is_here = node == nodes.end() || IsOwnAddress(node->address());
  if (is_here && local_port == target.port())
    return absl::InvalidArgumentError(
        "--local-port: the job runs on this machine, and needs that port "
        "itself; choose another");
  absl::StatusOr<Forwarder> forwarder =
      ListenOn(local_port.value_or(is_here ? 0 : target.port()));
  return forwarder.ok() || local_port ? std::move(forwarder) : ListenOn(0);
}

absl::StatusOr<v1::Job> Forwarder::ServeUntilEnd(
    const Client& client, const v1::TunnelTarget& target) && {
  std::thread([client, target, serving = std::move(*this)] {
    serving.Serve(client, target);
  }).detach();
  return client.AwaitEnd(target.job());
}

absl::StatusOr<Forwarder> Forwarder::ListenOn(int port) {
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
