#include "scheduler/api/use_history.h"

#include <algorithm>
#include <string>

#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::scheduler {
namespace {

using QueueUse = v1::GetUseHistoryResponse::QueueUse;

constexpr int kStretches = 120;
constexpr size_t kAnswersKept = 16;
// An answer is kept for this many times as long as it took.
constexpr int kRestFactor = 50;

struct Timescale {
  // In stretches since the start, and within the period.
  double PlaceOf(absl::Time time) const {
    return std::clamp<double>(absl::FDivDuration(time - start, stretch), 0,
                              kStretches);
  }

  absl::Time start;
  absl::Duration stretch;
};

void AddAttempt(const Attempt& attempt, double from, double to, QueueUse& use) {
  use.mutable_gpus()->Resize(kStretches, 0);
  use.mutable_cpus()->Resize(kStretches, 0);
  double gpus = 0;
  double cpus = 0;
  for (const Task& task : attempt.tasks) {
    gpus += FromThousandths(task.allocation.Milligpus());
    cpus += FromThousandths(task.allocation.millicpus);
  }
  for (auto i = static_cast<int>(from); i < to; ++i) {
    const double part = std::min<double>(to, i + 1) - std::max<double>(from, i);
    use.set_gpus(i, use.gpus(i) + (part * gpus));
    use.set_cpus(i, use.cpus(i) + (part * cpus));
  }
}

absl::StatusOr<v1::GetUseHistoryResponse> AddUp(Store& store,
                                                absl::Duration period) {
  const Timescale scale = {absl::Now() - period, period / kStretches};
  std::map<std::string, QueueUse> queues;
  RETURN_IF_ERROR(ForEachJob(
      store, {.limit = 1000, .ended_after = scale.start}, JobId{0},
      [&](const Job& job) {
        for (const Attempt& attempt : job.attempts) {
          const double from = scale.PlaceOf(attempt.place_time);
          const double to =
              attempt.end_time ? scale.PlaceOf(*attempt.end_time) : kStretches;
          if (from < to) AddAttempt(attempt, from, to, queues[job.spec->queue]);
        }
        return absl::OkStatus();
      }));
  v1::GetUseHistoryResponse response;
  *response.mutable_start_time() = ToMessage(scale.start);
  *response.mutable_stretch() = ToMessage(scale.stretch);
  for (auto& [name, use] : queues) {
    use.set_queue(name);
    *response.add_queues() = std::move(use);
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::GetUseHistoryResponse> UseHistory::Get(
    const v1::GetUseHistoryRequest& request) {
  const absl::Duration period = FromMessage(request.period());
  if (period < absl::Minutes(1) || period > absl::Hours(366 * 24))
    return absl::InvalidArgumentError("period: must be from 1m to 366d");
  const absl::MutexLock lock(mutex_);
  const absl::Time began = SteadyNow();
  if (const auto kept = answers_.find(period);
      kept != answers_.end() && began < kept->second.stale_time)
    return kept->second.response;
  ASSIGN_OR_RETURN(v1::GetUseHistoryResponse response, AddUp(store_, period));
  if (answers_.size() >= kAnswersKept) answers_.clear();
  answers_[period] = {response, began + kRestFactor * (SteadyNow() - began)};
  return response;
}

}  // namespace muster::scheduler
