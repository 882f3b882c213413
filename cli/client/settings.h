// Which scheduler the CLI speaks to. The Python package reads the same file.

#ifndef MUSTER_CLI_CLIENT_SETTINGS_H_
#define MUSTER_CLI_CLIENT_SETTINGS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::cli {

struct Settings {
  std::string address;
  std::string token;
  std::string ca_file;
  // `muster up` wrote them, and may write them again.
  bool local = false;
  // Among the saved clusters, if it is one.
  std::string name;
};

inline constexpr char kLocalClusterName[] = "local";

// Of the current cluster.
Path SettingsPath();
absl::StatusOr<std::optional<Settings>> ReadSettings();
absl::Status WriteSettings(const Settings& settings);

// The saved clusters, of which the current one is a copy.
Path AuthorityPathOf(const std::string& name);
absl::StatusOr<std::vector<Settings>> ListClusters();
absl::StatusOr<Settings> ReadCluster(const std::string& name);
absl::Status SaveCluster(const Settings& settings);
absl::Status ForgetCluster(const std::string& name);
// Saves the current settings, and tells so, if they were written by hand. They
// hold a token that must not be lost.
absl::Status KeepCurrentCluster(absl::FunctionRef<void(std::string_view)> tell);

// Fills what the flags left empty from the variables, and then from the cluster
// that is named, or the current one.
absl::StatusOr<Settings> ResolveSettings(Settings flags);

}  // namespace muster::cli

#endif  // MUSTER_CLI_CLIENT_SETTINGS_H_
