#ifndef MUSTER_AGENT_SUPERVISOR_SILENCE_WATCH_H_
#define MUSTER_AGENT_SUPERVISOR_SILENCE_WATCH_H_

#include <chrono>

#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// Learns the rhythm of a task's output and events, and judges its silences by
// that.
class SilenceWatch {
 public:
  using Clock = std::chrono::steady_clock;

  SilenceWatch(const Launch& launch, Clock::time_point start);

  void NoteOutput(Clock::time_point now);
  // Returns whether `silence` has changed.
  bool Update(Clock::time_point now, Silence& silence) const;
  // When time alone may change it.
  Clock::time_point NextChange(Clock::time_point now) const;
  Clock::time_point last_output() const { return last_output_; }

 private:
  // After how long a silence has that level. It may be never.
  Clock::duration Threshold(Silence::Level level) const;

  const Launch& launch_;
  Clock::time_point last_output_;
  Clock::time_point last_burst_;
  Clock::duration longest_;
  int bursts_ = 0;
};

// How long before a limit runs out the stacks are taken.
std::chrono::milliseconds LeadBefore(int64_t limit_ms);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_SILENCE_WATCH_H_
