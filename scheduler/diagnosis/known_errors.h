#ifndef MUSTER_SCHEDULER_DIAGNOSIS_KNOWN_ERRORS_H_
#define MUSTER_SCHEDULER_DIAGNOSIS_KNOWN_ERRORS_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace muster::scheduler {

// An error that many jobs meet, and whose message does not say what to do.
struct KnownError {
  enum class Kind : uint8_t { kOther, kGpuMemory, kPeerLost };

  std::string_view cause;
  std::string_view advice;
  Kind kind = Kind::kOther;
};

// From the end of a failed rank's log. Null if it shows none.
const KnownError* RecogniseError(std::string_view log);

// What mpirun has said of the first of its ranks to fail.
struct MpiFailure {
  int rank = 0;
  int signal = 0;  // That killed it, if one did.
};
std::optional<MpiFailure> FindMpiFailure(std::string_view log);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_DIAGNOSIS_KNOWN_ERRORS_H_
