#ifndef MUSTER_CLI_DOCTOR_PROTECTIONS_H_
#define MUSTER_CLI_DOCTOR_PROTECTIONS_H_

#include <vector>

#include "cli/doctor/checks.h"

namespace muster::cli {

// What keeps the jobs on a node from harming each other.
std::vector<Diagnosis> CheckProtections(const v1::Inspection& node,
                                        bool has_gpus, bool is_team);

}  // namespace muster::cli

#endif  // MUSTER_CLI_DOCTOR_PROTECTIONS_H_
