#ifndef MUSTER_AGENT_TASKS_NODE_CONTEXT_H_
#define MUSTER_AGENT_TASKS_NODE_CONTEXT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/cache/folder_cache.h"
#include "agent/discovery/node_info.h"
#include "agent/health/health_monitor.h"
#include "agent/saves/retained_files.h"
#include "agent/supervisor/forker.h"
#include "agent/tasks/protections.h"
#include "agent/transfer/blob_fetcher.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/files/local_tree.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

namespace api = ::muster::v1;
namespace wire = ::muster::agent::v1;

class LogUplink;

// The bulk calls to the scheduler. Each is safe to repeat, and UNAVAILABLE when
// that may help. Safe for any number of threads.
class TransferClient {
 public:
  virtual ~TransferClient() = default;

  // For an input that names a job: the digest of its manifest. INVALID_ARGUMENT
  // if that job left no such thing.
  virtual absl::StatusOr<std::string> FindOutputs(const wire::TaskId& task,
                                                  const api::Input& input) = 0;
  virtual absl::StatusOr<wire::ReadSecretsResponse> ReadSecrets(
      const wire::TaskId& task) = 0;
  virtual absl::StatusOr<std::string> PinEnvironment(
      const wire::PinEnvironmentRequest& request) = 0;
  virtual absl::StatusOr<wire::ShareEnvironmentResponse> ShareEnvironment(
      const wire::ShareEnvironmentRequest& request) = 0;
  virtual absl::StatusOr<api::Dataset> RegisterModel(
      const wire::RegisterModelRequest& request) = 0;
  virtual absl::StatusOr<wire::FindModelResponse> FindModel(
      const wire::FindModelRequest& request) = 0;

  virtual absl::StatusOr<wire::AppendLogsResponse> AppendLogs(
      const wire::AppendLogsRequest& request) = 0;
  // For one thread alone.
  virtual absl::StatusOr<wire::ShipLogsResponse> ShipLogs(
      const wire::ShipLogsRequest& request) = 0;

  // Into the job's saves. RESOURCE_EXHAUSTED if the scheduler has no room.
  virtual absl::Status Upload(const LocalTree& tree, int64_t job) = 0;
  virtual absl::Status OfferPart(const wire::OfferPartRequest& request) = 0;
  virtual absl::StatusOr<std::string> StoreOutputs(
      const wire::StoreOutputsRequest& request) = 0;
};

// What every task of the node needs. It does not change.
struct NodeContext {
  std::string name;
  std::string address;
  std::string interface;  // Of that address, if it can be told.
  bool interface_was_chosen = false;
  NodeInfo info;
  UnixAccount account;
  bool runs_as_owner = false;
  Path ca_file;          // Of the scheduler's authority, if one was given.
  std::string language;  // LANG
  Path program_directory;
  Path tasks_directory;
  Path environments_directory;  // For images and conda environments.
  Path temporary_directory;     // Where tasks' own are made.
  Protections protections;
  // The folder that holds the Python package, or empty.
  Path python_directory;
  std::string mlflow_uri;
  // Unset if it serves no other node.
  std::optional<wire::PeerEndpoint> peer;
  FolderCache* cache = nullptr;
  BlobFetcher* fetcher = nullptr;
  const RetainedFiles* retained_files = nullptr;
  TransferClient* transfer_client = nullptr;
  LogUplink* logs = nullptr;
  Forker* forker = nullptr;
  HealthMonitor* health = nullptr;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_NODE_CONTEXT_H_
