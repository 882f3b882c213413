#ifndef MUSTER_CLI_LOCAL_LOCAL_CLUSTER_H_
#define MUSTER_CLI_LOCAL_LOCAL_CLUSTER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/base/local_daemon.h"

namespace muster::cli {

// What `muster up` was asked for. It is remembered in cluster.json.
struct ClusterShape {
  bool operator==(const ClusterShape&) const = default;

  int nodes = 1;
  int fake_gpus = 0;
  double cpus = 0;           // 0: each node's part of the machine.
  int64_t cache_bytes = -1;  // Negative: the agents' default.
  int64_t gpu_tolerance_bytes = 0;
  int port = 0;  // 0: none is chosen yet.
  std::string config;
};

inline bool IsConnected(const v1::Node& node) {
  return node.state() != v1::NODE_STATE_OFFLINE &&
         node.state() != v1::NODE_STATE_LOST;
}

// One person's cluster on loopback, in the folder `local` of their Muster home.
// While the object lives, no other `up` or `down` runs on it.
class LocalCluster {
 public:
  static bool Exists();
  static absl::StatusOr<LocalCluster> Open();

  const ClusterShape& shape() const { return shape_; }
  std::string Address() const;

  // Starts whatever is missing, and returns the nodes once all are ready. It
  // restarts the scheduler if its settings have changed. With `renews_keys`,
  // the AWS variables here replace those that it has for its bucket.
  absl::StatusOr<std::vector<v1::Node>> Up(ClusterShape wanted,
                                           bool renews_keys);

  // Cancels the jobs, waits for them, deletes the pools' machines, and stops
  // the daemons. Returns how many jobs there were, or nothing if the cluster
  // was not up.
  absl::StatusOr<std::optional<size_t>> Down();

  // As RestoreBackup, for this cluster's scheduler.
  absl::StatusOr<Path> Restore(const Path& backup);

 private:
  LocalCluster(Path root, UniqueFd lock, ClusterShape shape);

  void Adopt(ClusterShape shape);
  absl::Status Reshape(const ClusterShape& wanted);
  // A copy of the last file of settings with which the scheduler has started.
  Path WorkingConfig() const { return root_ / "scheduler.yaml"; }
  Path VariablesFile() const { return root_ / "scheduler.env"; }
  std::string KeptVariables() const;
  // With the settings that last worked.
  absl::StatusOr<Client> StartScheduler();
  absl::StatusOr<Client> StartScheduler(const std::string& config,
                                        std::string_view variables);
  absl::StatusOr<std::vector<v1::Node>> StartAgents(const Client& client);
  absl::StatusOr<size_t> CancelAllJobs();
  absl::Status EmptyPools();
  absl::Status StopDaemons();
  bool HasPoolMachines() const;
  bool HasTasks() const;

  Path root_;
  UniqueFd lock_;
  ClusterShape shape_;
  LocalDaemon scheduler_;
  std::vector<LocalDaemon> agents_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_LOCAL_LOCAL_CLUSTER_H_
