#include "agent/tasks/log_uplink.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// With one task's largest request on top, this is within gRPC's 4 MiB.
constexpr size_t kFullBatchBytes = kMiB;
constexpr absl::Duration kPauseAfterFailure = absl::Milliseconds(500);

}  // namespace

void LogUplink::Notice(std::shared_ptr<LogShipper> shipper) {
  const absl::MutexLock lock(mutex_);
  if (std::ranges::count(due_, shipper) == 0)
    due_.push_back(std::move(shipper));
}

void LogUplink::Run() {
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !due_.empty();
  };
  while (true) {
    mutex_.LockWhen(absl::Condition(&has_work));
    mutex_.unlock();
    absl::SleepFor(SendBatch());
  }
}

std::shared_ptr<LogShipper> LogUplink::TakeDue() {
  const absl::MutexLock lock(mutex_);
  if (due_.empty()) return nullptr;
  std::shared_ptr<LogShipper> shipper = std::move(due_.front());
  due_.pop_front();
  return shipper;
}

absl::Duration LogUplink::SendBatch() {
  wire::ShipLogsRequest batch;
  std::vector<std::shared_ptr<LogShipper>> senders;
  size_t bytes = 0;
  while (bytes < kFullBatchBytes) {
    std::shared_ptr<LogShipper> shipper = TakeDue();
    if (shipper == nullptr) break;
    // One that was noticed again meanwhile is for the next batch.
    if (std::ranges::count(senders, shipper) > 0) {
      Notice(std::move(shipper));
      break;
    }
    wire::AppendLogsRequest request = shipper->Collect();
    if (request.chunks().empty()) continue;
    bytes += request.ByteSizeLong();
    *batch.add_tasks() = std::move(request);
    senders.push_back(std::move(shipper));
  }
  if (senders.empty()) return absl::ZeroDuration();
  const absl::StatusOr<wire::ShipLogsResponse> response =
      transfer_client_.ShipLogs(batch);
  if (!response.ok() || response->tasks_size() != batch.tasks_size())
    return kPauseAfterFailure;
  absl::Duration pause = absl::Milliseconds(response->pause_ms());
  for (int i = 0; i < batch.tasks_size(); ++i) {
    if (!senders[i]->Acknowledge(response->tasks(i))) continue;
    Notice(senders[i]);
    pause = absl::ZeroDuration();
  }
  return pause;
}

}  // namespace muster::agent
