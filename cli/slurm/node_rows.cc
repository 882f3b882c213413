#include "cli/slurm/node_rows.h"

#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

std::pair<const char*, const char*> StatesOf(const v1::Node& node) {
  switch (node.state()) {
    case v1::NODE_STATE_READY:
      if (node.jobs().empty()) return {"idle", "idle"};
      return node.free_cpus() >= 1 ? std::pair("mixed", "mix")
                                   : std::pair("allocated", "alloc");
    case v1::NODE_STATE_DRAINING:
      return {"draining", "drng"};
    case v1::NODE_STATE_DRAINED:
    case v1::NODE_STATE_SET_ASIDE:
      return {"drained", "drain"};
    default:
      return {"down*", "down*"};
  }
}

}  // namespace

Row RowOfNode(const v1::Node& node) {
  std::vector<std::string> features;
  for (const auto& [key, value] : std::map<std::string, std::string>(
           node.labels().begin(), node.labels().end()))
    features.push_back(absl::StrCat(key, "=", value));
  const auto [state, compact] = StatesOf(node);
  return {
      {"nodelist", node.name()},
      {"nodehost", node.name()},
      {"nodeaddr", node.address()},
      {"statelong", state},
      {"statecompact", compact},
      {"cpus", absl::StrCat(std::llround(node.cpus()))},
      {"usedcpus", absl::StrCat(std::llround(node.cpus() - node.free_cpus()))},
      {"memory", absl::StrCat(node.memory_bytes() / kMiB)},
      {"freemem", absl::StrCat(node.free_memory_bytes() / kMiB)},
      {"allocmem",
       absl::StrCat((node.memory_bytes() - node.free_memory_bytes()) / kMiB)},
      {"gres",
       node.gpus().empty() ? "(null)" : absl::StrCat("gpu:", node.gpus_size())},
      {"gresused",
       absl::StrCat("gpu:", std::llround(std::ceil(node.gpus_size() -
                                                   node.free_gpus())))},
      {"features", features.empty() ? "(null)" : absl::StrJoin(features, ",")},
      {"reason", node.reason().empty() ? "none" : node.reason()}};
}

}  // namespace muster::slurm
