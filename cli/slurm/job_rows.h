// Muster's jobs in Slurm's words.

#ifndef MUSTER_CLI_SLURM_JOB_ROWS_H_
#define MUSTER_CLI_SLURM_JOB_ROWS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/slurm/flags.h"
#include "cli/slurm/listing.h"

namespace muster::slurm {

// The jobs that `list` names, or without one all that have not ended. An array
// is replaced by its elements. They are in the order of their ids.
absl::StatusOr<std::vector<v1::Job>> FindJobs(const cli::Client& client,
                                              const std::string& list);
absl::StatusOr<std::vector<v1::Job>> WithElements(const cli::Client& client,
                                                  std::vector<v1::Job> jobs);

// Drops those that the flags user, me, name, account, states, partition and
// nodelist rule out.
absl::Status FilterJobs(const Flags& flags, std::vector<v1::Job>& jobs);

// With `gathers`, an array's waiting elements share a row: "12_[3-7%2]".
std::vector<Row> RowsOf(std::span<const v1::Job> jobs, bool gathers);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_JOB_ROWS_H_
