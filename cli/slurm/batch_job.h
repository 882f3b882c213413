#ifndef MUSTER_CLI_SLURM_BATCH_JOB_H_
#define MUSTER_CLI_SLURM_BATCH_JOB_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/slurm/job_flags.h"
#include "cli/slurm/placement_flags.h"
#include "cli/submit/job_request.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::slurm {

inline constexpr int kBatchFormatVersion = 1;
// The job's input that holds the files `batch` and `script`.
inline constexpr char kBatchInput[] = "slurm_batch";
// Begins the job's variables that hold what only Slurm's listings show.
inline constexpr char kRecordPrefix[] = "MUSTER_SLURM_";

// Such as "account".
std::string Recorded(const v1::JobSpec& spec, std::string_view name,
                     std::string_view fallback = "");
inline bool IsBatchJob(const v1::JobSpec& spec) {
  return spec.inputs().contains(kBatchInput);
}

// An ordinary job, which runs `muster-slurm job` on each of its nodes.
struct BatchJob {
  cli::JobRequest request;  // Not yet complete.
  steps::v1::Batch batch;
  std::string script;
};

// Refuses those of Muster's options that would contradict a script's own.
// A job that is run again may name the elements to repeat.
absl::Status CheckFlagsSuitScript(const cli::JobFlags& flags,
                                  bool allow_array = false);

// A script without text makes a job for `srun` to enter.
absl::StatusOr<BatchJob> MakeBatchJob(const Script& script,
                                      const ClusterContext& around);
absl::StatusOr<BatchJob> MakeBatchJob(const Script& script,
                                      const cli::Client& client);

// Completes the request, and returns the files of its input kBatchInput.
absl::StatusOr<std::map<std::string, std::string>> CompleteBatchJob(
    BatchJob& job);

absl::StatusOr<v1::Job> SubmitBatchJob(const cli::Client& client, BatchJob job);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_BATCH_JOB_H_
