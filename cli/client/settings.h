// Which scheduler the CLI speaks to. The Python package reads the same file.

#ifndef MUSTER_CLI_CLIENT_SETTINGS_H_
#define MUSTER_CLI_CLIENT_SETTINGS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::cli {

struct Settings {
  std::string address;
  std::string token;
  std::string ca_file;
  // `muster up` wrote them, and may write them again.
  bool local = false;
};

Path SettingsPath();
absl::StatusOr<std::optional<Settings>> ReadSettings();
absl::Status WriteSettings(const Settings& settings);

// Fills what the flags left empty from the variables, and then from the file.
absl::StatusOr<Settings> ResolveSettings(Settings flags);

}  // namespace muster::cli

#endif  // MUSTER_CLI_CLIENT_SETTINGS_H_
