#ifndef MUSTER_CLI_SLURM_ALLOCATION_H_
#define MUSTER_CLI_SLURM_ALLOCATION_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/exec/job_nodes.h"
#include "cli/slurm/variables.h"
#include "common/base/file.h"

namespace muster::slurm {

// The job that this process runs in, from what Muster tells it.
struct Allocation : agent::JobNodes {
  static bool IsInside();
  static absl::StatusOr<Allocation> Find();

  // As slurm::Recorded.
  static std::string Recorded(std::string_view name);

  // For the script, and for whatever enters the job.
  Variables ScriptVariables() const;
  // For %j and its kin.
  std::map<char, std::string> PatternValues() const;

  Path script;
};

using agent::PatientCall;

// To every node. Those that cannot be reached are ending anyway.
void SignalEverywhere(const Allocation& allocation,
                      const steps::v1::SignalRequest& request);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_ALLOCATION_H_
