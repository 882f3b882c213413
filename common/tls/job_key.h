#ifndef MUSTER_COMMON_TLS_JOB_KEY_H_
#define MUSTER_COMMON_TLS_JOB_KEY_H_

#include "absl/status/status.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster {

// The name in every job's certificate.
inline constexpr char kStepsHostName[] = "muster-steps";

// Gives the job a key and a certificate of its own, with which its nodes know
// each other.
absl::Status AddJobKey(steps::v1::Batch& batch);

}  // namespace muster

#endif  // MUSTER_COMMON_TLS_JOB_KEY_H_
