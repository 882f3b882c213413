// What SIGTERM does to a rank that can be resumed.

#ifndef MUSTER_TRAINER_CHECKPOINT_STOP_SIGNAL_H_
#define MUSTER_TRAINER_CHECKPOINT_STOP_SIGNAL_H_

namespace muster::trainer {

// The exit status that says "start me again, from my checkpoint".
inline constexpr int kExitToResume = 75;

// From now on SIGTERM ends the process with that status.
void ExitOnStopSignal();

// From now on it is only noted, since there is work to save.
void DeferStopSignal();
bool HasStopSignalCome();

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_CHECKPOINT_STOP_SIGNAL_H_
