#include "agent/transfer/calls.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <string>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "common/base/parallel.h"
#include "common/rpc/connection.h"

namespace muster::agent {

absl::Status MarkPassing(const absl::Status& status) {
  const bool passing = absl::IsDeadlineExceeded(status) ||
                       absl::IsResourceExhausted(status) ||
                       absl::IsCancelled(status) || absl::IsInternal(status);
  return passing ? absl::UnavailableError(status.message()) : status;
}

absl::Status AwaitCall(grpc::ClientContext& call,
                       absl::FunctionRef<bool()> interrupted,
                       absl::FunctionRef<void(CallDone)> start) {
  absl::Status status;
  absl::Notification done;
  start([&](const grpc::Status& ending) {
    status = FromGrpc(ending);
    done.Notify();
  });
  while (!done.WaitForNotificationWithTimeout(absl::Milliseconds(20))) {
    if (!interrupted()) continue;
    call.TryCancel();
    done.WaitForNotification();
    return absl::CancelledError();
  }
  return MarkPassing(status);
}

absl::Status ForEachInParallel(
    size_t count, size_t threads, const Interrupted& interrupted,
    absl::FunctionRef<absl::Status(size_t, std::string&, const Interrupted&)>
        work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  const Interrupted stopped = [&] { return has_failed || interrupted(); };
  const auto work_off = [&] {
    std::string buffer;
    for (size_t number = 0; (number = next++) < count;) {
      absl::Status status =
          stopped() ? absl::CancelledError() : work(number, buffer, stopped);
      // Only the first failure is a cause.
      if (!status.ok())
        return has_failed.exchange(true) ? absl::OkStatus() : status;
    }
    return absl::OkStatus();
  };
  if (count <= 1) return work_off();
  absl::Status status;
  // On threads of their own, since no thread gets its priority back.
  std::thread([&] {
    YieldToOtherWork();
    status = RunInParallel(std::min(count, threads), work_off);
  }).join();
  return status;
}

}  // namespace muster::agent
