// TensorFlow with parameter servers, which never end by themselves. The first
// worker starts them on its node, and stays until the other workers are done.

#ifndef MUSTER_CLI_IMPORT_PARAMETER_SERVERS_H_
#define MUSTER_CLI_IMPORT_PARAMETER_SERVERS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "cli/import/field.h"
#include "muster/v1/job.pb.h"

namespace muster::cli {

// Sets `procs_per_node` from a count over all nodes, by default one on each.
absl::Status SpreadProcesses(const Field& count, v1::JobSpec& spec);

// Reserves the ports, and returns a bash script that runs the two lines. They
// find TF_CONFIG, AZ_BATCHAI_TASK_INDEX, AZ_BATCHAI_WORKER_HOSTS and
// AZ_BATCHAI_PS_HOSTS.
std::string WithParameterServers(int servers, std::string_view server_line,
                                 std::string_view worker_line,
                                 v1::JobSpec& spec);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_PARAMETER_SERVERS_H_
