#ifndef MUSTER_CLI_DOCTOR_CHECKS_H_
#define MUSTER_CLI_DOCTOR_CHECKS_H_

#include <span>
#include <string>
#include <vector>

#include "cli/client/client.h"

namespace muster::cli {

struct Diagnosis {
  enum class Result : uint8_t { kOk, kSkipped, kWarning, kFailed };

  std::string check;    // "disk"
  std::string subject;  // A node, "scheduler", "client" or "cluster".
  Result result = Result::kOk;
  std::string finding;
  std::string remedy = {};
};

// What anyone can see.
// What a node has, and does not offer.
std::vector<Diagnosis> CheckLeftOut(const v1::Inspection& node);

std::vector<Diagnosis> CheckPools(std::span<const v1::Pool> pools);
std::vector<Diagnosis> CheckNodes(std::span<const v1::Node> nodes);

// `asked` and `answered` are by this machine's clock.
std::vector<Diagnosis> CheckMachines(const v1::InspectResponse& inspected,
                                     std::span<const v1::Node> nodes,
                                     bool is_team, absl::Time asked,
                                     absl::Time answered);

// Runs a small job across the nodes that have room for it.
absl::StatusOr<Diagnosis> CheckAllReduce(const Client& client,
                                         std::span<const v1::Node> nodes);

}  // namespace muster::cli

#endif  // MUSTER_CLI_DOCTOR_CHECKS_H_
