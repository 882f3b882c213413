#include "agent/supervisor/silence_watch.h"

#include <algorithm>
#include <array>
#include <utility>

namespace muster::agent {
namespace {

using Level = Silence::Level;
using std::chrono::milliseconds;

constexpr std::array kLevels = {Level::kQuiet, Level::kStalled,
                                Level::kHanging};
constexpr std::chrono::hours kNever(24 * 365 * 100);
constexpr std::chrono::seconds kShortestStall(30);
// So a pause that comes each epoch counts once, also if it varies.
constexpr int kTimesTheLongest = 3;
// A banner is no rhythm, however many writes it takes.
constexpr int kBurstsOfARhythm = 8;
constexpr milliseconds kPauseBetweenBursts(10);

}  // namespace

milliseconds LeadBefore(int64_t limit_ms) {
  return milliseconds(std::min<int64_t>(limit_ms / 3, 6000));
}

SilenceWatch::SilenceWatch(const Launch& launch, Clock::time_point start)
    : launch_(launch),
      last_output_(start),
      longest_(milliseconds(launch.longest_silence_ms)) {}

void SilenceWatch::NoteOutput(Clock::time_point now) {
  const Clock::duration pause = now - std::exchange(last_output_, now);
  // A slow start says nothing about the steps that follow.
  if (bursts_ > 0) longest_ = std::max(longest_, pause);
  // Output that never pauses has a rhythm too.
  if (bursts_ == 0 || now - last_burst_ >= kPauseBetweenBursts) {
    bursts_ = std::min(bursts_ + 1, kBurstsOfARhythm);
    last_burst_ = now;
  }
}

bool SilenceWatch::Update(Clock::time_point now, Silence& silence) const {
  Level level = Level::kUsual;
  for (const Level each : kLevels) {
    if (now - last_output_ >= Threshold(each)) level = each;
  }
  if (level == silence.level) return false;
  silence = {.revision = silence.revision + 1,
             .level = level,
             .since_ns = absl::ToUnixNanos(
                 absl::Now() - absl::FromChrono(now - last_output_)),
             .longest_ms = std::chrono::ceil<milliseconds>(longest_).count()};
  return true;
}

SilenceWatch::Clock::time_point SilenceWatch::NextChange(
    Clock::time_point now) const {
  Clock::time_point next = Clock::time_point::max();
  for (const Level level : kLevels) {
    if (const Clock::time_point due = last_output_ + Threshold(level);
        due > now)
      next = std::min(next, due);
  }
  return next;
}

SilenceWatch::Clock::duration SilenceWatch::Threshold(Level level) const {
  if (launch_.interactive) return kNever;
  if (level == Level::kHanging) {
    const int64_t timeout_ms = launch_.hang_timeout_ms;
    return timeout_ms > 0 ? milliseconds(timeout_ms) - LeadBefore(timeout_ms)
                          : kNever;
  }
  const bool has_rhythm = bursts_ == kBurstsOfARhythm;
  // In most programs one node speaks for all.
  if (level == Level::kQuiet)
    return launch_.has_peers && !has_rhythm ? kShortestStall : kNever;
  if (!has_rhythm && launch_.patience_ms == 0) return kNever;
  return std::max<Clock::duration>(
      kTimesTheLongest * longest_,
      has_rhythm ? kShortestStall : milliseconds(launch_.patience_ms));
}

}  // namespace muster::agent
