#ifndef MUSTER_AGENT_EXEC_JOB_NODES_H_
#define MUSTER_AGENT_EXEC_JOB_NODES_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "muster/steps/v1/steps.grpc.pb.h"

namespace muster::agent {

// The nodes of the job that this process runs in, which serve its steps.
struct JobNodes {
  // From what the agent tells the job. `batch` is what is known of it already.
  static absl::StatusOr<JobNodes> Find(steps::v1::Batch batch = {});

  int size() const { return static_cast<int>(nodes.size()); }
  // By any name that the job's programs may have for it.
  std::optional<int> RankOf(std::string_view host) const;
  std::unique_ptr<steps::v1::StepService::Stub> Reach(int node) const;
  // The same, once it answers. Its part of the job may start a little later.
  absl::StatusOr<std::unique_ptr<steps::v1::StepService::Stub>> AwaitNode(
      int node) const;
  // Ends the job's part on that node.
  absl::Status Finish(int node, int exit_status) const;
  // For the first node, once it has succeeded. After a failure, Muster stops
  // the others.
  absl::Status FinishOthers() const;

  steps::v1::Batch batch;  // With the job's secret attachment.
  std::vector<std::string> nodes;
  std::vector<Address> addresses;
  int own_rank = 0;
};

// A call that waits for a node whose part of the job has yet to start.
std::unique_ptr<grpc::ClientContext> PatientCall();

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_JOB_NODES_H_
