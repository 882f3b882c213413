// A job's exit status where its process gave none. Shells use the same ones.

#ifndef MUSTER_COMMON_BASE_EXIT_CODES_H_
#define MUSTER_COMMON_BASE_EXIT_CODES_H_

namespace muster {

inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitMusterFailed = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNoSuchCommand = 127;
// Plus the signal's number.
inline constexpr int kExitBySignal = 128;

// From a process: "I have a checkpoint; start me again". It is EX_TEMPFAIL.
inline constexpr int kExitToResume = 75;

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_EXIT_CODES_H_
