#ifndef MUSTER_CLI_SLURM_JOB_KEY_H_
#define MUSTER_CLI_SLURM_JOB_KEY_H_

#include "absl/status/status.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::slurm {

// The name in every job's certificate.
inline constexpr char kStepsHostName[] = "muster-steps";

// Gives the job a key and a certificate of its own.
absl::Status AddJobKey(steps::v1::Batch& batch);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_JOB_KEY_H_
