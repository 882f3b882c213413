#ifndef MUSTER_AGENT_CURVES_WANDB_LINK_H_
#define MUSTER_AGENT_CURVES_WANDB_LINK_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/file.h"

namespace muster::agent {

// The address in the line with which Weights & Biases announces a run, or
// empty.
std::string WandbLinkIn(std::string_view text);

// Looks for that in the start of a log, as it grows.
class WandbLinkFinder {
 public:
  explicit WandbLinkFinder(Path log) : log_(std::move(log)) {}

  // Empty until there is one, and from then on.
  std::string Look();

 private:
  const Path log_;
  int64_t offset_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CURVES_WANDB_LINK_H_
