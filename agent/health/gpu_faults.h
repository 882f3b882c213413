#ifndef MUSTER_AGENT_HEALTH_GPU_FAULTS_H_
#define MUSTER_AGENT_HEALTH_GPU_FAULTS_H_

#include <map>
#include <optional>
#include <string>

#include "agent/discovery/nvml.h"

namespace muster::agent {

// Tells the Xid errors after which a GPU needs a reset from those that are a
// job's own doing or leave it usable, by NVIDIA's catalogue.
class XidClassifier {
 public:
  // Returns what is wrong with the GPU, if it is broken. `needs_reset` is the
  // driver's own view, where it has one.
  std::optional<std::string> Classify(const Xid& xid,
                                      std::optional<bool> needs_reset);

 private:
  std::map<std::string, int> context_switch_timeouts_;  // By UUID.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_HEALTH_GPU_FAULTS_H_
