// The rules for a JobSpec. The scheduler enforces them, and the CLI checks them
// first, so that it uploads nothing for a job that would be refused.

#ifndef MUSTER_COMMON_RPC_JOB_SPEC_H_
#define MUSTER_COMMON_RPC_JOB_SPEC_H_

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"

namespace muster {

inline constexpr int kMaxGpus = 100'000;
inline constexpr int kMaxNodes = 10'000;
inline constexpr int kMaxProcsPerNode = 1024;
inline constexpr int kMaxCpus = 100'000;
inline constexpr int kMaxPriority = 1'000'000;
inline constexpr int kMaxRetries = 1000;

// Fills in the default name and grace, and checks every field. Errors are
// INVALID_ARGUMENT, and begin with the field's name.
absl::Status CompleteJobSpec(v1::JobSpec& spec);

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_JOB_SPEC_H_
