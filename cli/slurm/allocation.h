#ifndef MUSTER_CLI_SLURM_ALLOCATION_H_
#define MUSTER_CLI_SLURM_ALLOCATION_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/variables.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "muster/steps/v1/steps.grpc.pb.h"

namespace muster::slurm {

// The job that this process runs in, from what Muster tells it.
struct Allocation {
  static bool IsInside();
  static absl::StatusOr<Allocation> Find();

  int size() const { return static_cast<int>(nodes.size()); }
  std::unique_ptr<steps::v1::StepService::Stub> Reach(int node) const;

  // For the script, and for whatever enters the job.
  Variables ScriptVariables() const;
  // For %j and its kin.
  std::map<char, std::string> PatternValues() const;

  steps::v1::Batch batch;
  Path script;
  std::vector<std::string> nodes;
  std::vector<Address> addresses;  // Where each serves steps.
};

// A call that waits for a node whose part of the job has yet to start.
std::unique_ptr<grpc::ClientContext> PatientCall();

// To every node. Those that cannot be reached are ending anyway.
void SignalEverywhere(const Allocation& allocation,
                      const steps::v1::SignalRequest& request);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_ALLOCATION_H_
