#ifndef MUSTER_AGENT_IDENTITY_H_
#define MUSTER_AGENT_IDENTITY_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::agent {

// Who this agent is and which cluster it belongs to, kept in its state
// directory as the files agent-id and cluster-id.
class Identity {
 public:
  // Makes the agent's id on the first start.
  static absl::StatusOr<Identity> Load(Path directory);

  const std::string& agent_id() const { return agent_id_; }
  // Made at each start, and not kept.
  const std::string& process_id() const { return process_id_; }
  // Empty until the first Join.
  const std::string& cluster_id() const { return cluster_id_; }

  absl::Status Join(const std::string& cluster_id);

 private:
  explicit Identity(Path directory) : directory_(std::move(directory)) {}

  Path directory_;
  std::string agent_id_;
  std::string process_id_;
  std::string cluster_id_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_IDENTITY_H_
