#include "scheduler/policy/service.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace muster::scheduler {
namespace {

constexpr absl::Duration kFirstLevel = absl::Minutes(10);  // On one GPU.
constexpr int kLevelFactor = 3;
constexpr int kTopLevel = 12;
constexpr int64_t kMilligpusOfCpuJob = 100;

constexpr absl::Duration kLeastProtection = absl::Minutes(10);
constexpr absl::Duration kMinOverdueAfter = absl::Hours(6);
// A job's protection and its patience grow by this part of the time that it has
// run, so that restarts stay a small part of its life.
constexpr int kTimeServedDivisor = 8;
constexpr int kCatchUpPercent = 10;
// A queue is overloaded while its waiting jobs would fill it this many times.
constexpr int kOverloadFactor = 2;
// One turn of a job that takes the whole queue.
constexpr absl::Duration kAllowedDebt = kMinOverdueAfter;
// So that no pause is longer than a week or so.
constexpr absl::Duration kMostDebt = absl::Hours(24);

struct Level {
  int number = 0;
  int64_t end_seconds = 0;  // Of time served.
};

Level LevelAfter(const Demand& demand, absl::Duration served) {
  const auto milligpus =
      static_cast<double>(std::max(demand.Milligpus(), kMilligpusOfCpuJob));
  const int64_t seconds = absl::ToInt64Seconds(served);
  Level level = {.end_seconds = std::lround(absl::ToDoubleSeconds(kFirstLevel) /
                                            std::sqrt(milligpus / kWholeGpu))};
  for (; level.number < kTopLevel && seconds >= level.end_seconds;
       ++level.number)
    level.end_seconds *= kLevelFactor;
  return level;
}

Level LevelNow(const ClusterState& state, const Running& running) {
  return LevelAfter(running.job->spec->demand,
                    running.served_before + (state.now.steady - running.since));
}

absl::Duration PartOf(absl::Duration served) {
  return absl::Seconds(absl::ToInt64Seconds(served) / kTimeServedDivisor);
}

int64_t SizeOf(const ClusterState& state, const Queue& queue) {
  return std::min(state.GuaranteeOf(queue), queue.group->milligpus);
}

// How much work a preemption threw away in the attempt before this one.
absl::Duration WorkLost(const Job& job) {
  if (job.attempts.size() < 2) return absl::ZeroDuration();
  const Attempt& last = *(job.attempts.end() - 2);
  return last.WasStopped(Interruption::Kind::kPreempted) && !last.checkpointed
             ? *last.end_time - last.place_time
             : absl::ZeroDuration();
}

}  // namespace

int LevelOf(const Demand& demand, absl::Duration served) {
  return LevelAfter(demand, served).number;
}

int LevelOf(const ClusterState& state, const Running& running) {
  return LevelNow(state, running).number;
}

absl::Duration ProtectedUntil(const Running& running) {
  if (running.job->spec->message.no_requeue())
    return absl::InfiniteDuration();  // It would be its end.
  // A resize does not renew it.
  const absl::Duration usual =
      kLeastProtection +
      PartOf(running.served_before - running.served_in_a_row) -
      running.served_in_a_row;
  // So that a job without checkpoints gets to its end too.
  const absl::Duration lost = WorkLost(*running.job);
  return std::max(running.since + std::max(usual, lost + lost),
                  CaughtUpAt(running));
}

absl::Duration NextChange(const ClusterState& state, const Running& running) {
  const Level level = LevelNow(state, running);
  const absl::Duration until = ProtectedUntil(running);
  return std::min(until > state.now.steady ? until : absl::InfiniteDuration(),
                  level.number == kTopLevel
                      ? absl::InfiniteDuration()
                      : running.since + absl::Seconds(level.end_seconds) -
                            running.served_before);
}

absl::Duration OverdueAfter(absl::Duration served) {
  return std::max(kMinOverdueAfter, PartOf(served));
}

absl::Duration CaughtUpAt(const Running& running) {
  return running.attempt().scheduling.overdue
             ? running.since + std::max(kMinOverdueAfter, running.served_before)
             : -absl::InfiniteDuration();
}

bool MayCatchUp(const ClusterState& state, const Queue& queue,
                const Demand& demand, int64_t milligpus_catching_up) {
  return milligpus_catching_up == 0 ||
         100 * (milligpus_catching_up +
                std::max<int64_t>(demand.Milligpus(), kWholeGpu)) <=
             kCatchUpPercent * SizeOf(state, queue);
}

void CatchUpDebt::Update(const ClusterState& state, const Queue& queue,
                         int64_t milligpus_catching_up,
                         int64_t milligpus_waiting) {
  const absl::Duration passed =
      state.now.steady - std::exchange(updated_, state.now.steady);
  debt_ =
      std::clamp(debt_ + (growth_ * passed), absl::ZeroDuration(), kMostDebt);
  const int64_t size = SizeOf(state, queue);
  is_overloaded_ = size > 0 && milligpus_waiting >= kOverloadFactor * size;
  growth_ = -kCatchUpPercent / 100.0;
  if (is_overloaded_)
    growth_ += static_cast<double>(milligpus_catching_up) /
               static_cast<double>(std::max(size, milligpus_catching_up));
}

absl::Duration CatchUpDebt::PaidAt() const {
  const absl::Duration excess = debt_ - kAllowedDebt;
  if (!is_overloaded_ || excess < absl::Seconds(1))
    return -absl::InfiniteDuration();
  return growth_ < 0 ? updated_ + (excess / -growth_)
                     : absl::InfiniteDuration();
}

}  // namespace muster::scheduler
