#ifndef MUSTER_AGENT_MLFLOW_SERVER_H_
#define MUSTER_AGENT_MLFLOW_SERVER_H_

#include <string>

#include "absl/status/statusor.h"
#include "agent/cache/folder_cache.h"
#include "agent/tasks/node_context.h"
#include "common/base/file.h"

namespace muster::agent {

// Answers MLflow's REST calls from the tasks in this directory, on loopback and
// for as long as the process lasts. The port is kept in `port_file`, since
// tasks outlive their agent. Returns the tracking URI.
absl::StatusOr<std::string> StartMlflowServer(const Path& tasks_directory,
                                              const Path& port_file,
                                              TransferClient& transfer_client,
                                              FolderCache& cache);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_SERVER_H_
