#include "cli/client/settings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/address.h"
#include "common/base/home.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

constexpr int kSettingsVersion = 1;

// Whether each of the addresses is one of the cluster's.
bool AreOfCluster(std::string_view addresses, std::string_view cluster) {
  const absl::StatusOr<std::vector<Address>> given = ParseAddresses(addresses);
  const absl::StatusOr<std::vector<Address>> known = ParseAddresses(cluster);
  return given.ok() && known.ok() &&
         std::ranges::all_of(*given, [&](const Address& one) {
           return std::ranges::any_of(*known, [&](const Address& other) {
             return one.port == other.port &&
                    (one.host == other.host ||
                     (one.IsLoopback() && other.IsLoopback()));
           });
         });
}

Path ClustersDirectory() { return SettingsDirectory() / "clusters"; }

Path ClusterPath(const std::string& name) {
  return ClustersDirectory() / (name + ".json");
}

absl::StatusOr<Settings> ReadSettingsFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 64 * kKiB));
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (json.value("version", kSettingsVersion) != kSettingsVersion) {
      return absl::FailedPreconditionError(absl::StrCat(
          path.native(),
          " is of a version that this Muster does not read; run a newer one"));
    }
    Settings settings = {json.at("address"), json.value("token", ""),
                         json.value("ca_file", ""), json.value("local", false),
                         json.value("name", "")};
    if (!settings.ca_file.empty())
      settings.ca_file = path.parent_path() / settings.ca_file;
    return settings;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    return absl::FailedPreconditionError(absl::StrCat(
        path.native(), " cannot be read (", cause.substr(cause.find("] ") + 2),
        "); mend or delete it"));
  }
}

absl::Status WriteSettingsFile(const Path& path, const Settings& settings) {
  nlohmann::ordered_json json = {{"version", kSettingsVersion},
                                 {"address", settings.address},
                                 {"token", settings.token},
                                 {"local", settings.local},
                                 {"name", settings.name}};
  // Relative, so that the folder can be copied to another machine.
  if (!settings.ca_file.empty())
    json["ca_file"] =
        Path(settings.ca_file).lexically_proximate(path.parent_path());
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, json.dump(2) + "\n", Durability::kSurvivesPowerCut);
}

}  // namespace

Path SettingsPath() { return SettingsDirectory() / "client.json"; }

absl::StatusOr<std::optional<Settings>> ReadSettings() {
  if (!Exists(SettingsPath())) return std::nullopt;
  return ReadSettingsFile(SettingsPath());
}

absl::Status WriteSettings(const Settings& settings) {
  return WriteSettingsFile(SettingsPath(), settings);
}

Path AuthorityPathOf(const std::string& name) {
  return ClustersDirectory() / (name + ".pem");
}

absl::StatusOr<std::vector<Settings>> ListClusters() {
  std::vector<Settings> clusters;
  for (const std::string& file : NamesIn(ClustersDirectory())) {
    if (!file.ends_with(".json")) continue;
    ASSIGN_OR_RETURN(clusters.emplace_back(), ReadCluster(Path(file).stem()));
  }
  return clusters;
}

absl::StatusOr<Settings> ReadCluster(const std::string& name) {
  if (!CheckPlainName(name).ok() || !Exists(ClusterPath(name)))
    return absl::NotFoundError(absl::StrCat(
        "no cluster is saved as '", Printable(name),
        "'; `muster clusters` lists them, and `muster login` adds one"));
  ASSIGN_OR_RETURN(Settings settings, ReadSettingsFile(ClusterPath(name)));
  settings.name = name;
  return settings;
}

absl::Status SaveCluster(const Settings& settings) {
  return WriteSettingsFile(ClusterPath(settings.name), settings);
}

absl::Status ForgetCluster(const std::string& name) {
  if (const absl::Status found = ReadCluster(name).status();
      absl::IsNotFound(found))
    return found;
  ASSIGN_OR_RETURN(const std::optional<Settings> current, ReadSettings());
  if (current && current->name == name)
    RETURN_IF_ERROR(RemoveTree(SettingsPath()));
  RETURN_IF_ERROR(RemoveTree(ClusterPath(name)));
  return RemoveTree(AuthorityPathOf(name));
}

absl::Status KeepCurrentCluster(
    absl::FunctionRef<void(std::string_view)> tell) {
  ASSIGN_OR_RETURN(std::optional<Settings> current, ReadSettings());
  if (!current || ReadCluster(current->name).ok()) return absl::OkStatus();
  current->name = current->local ? kLocalClusterName : "before-" + RandomHex(2);
  tell(absl::StrCat("The settings for ", current->address, " are saved as ",
                    current->name, "."));
  return SaveCluster(*current);
}

absl::StatusOr<Settings> ResolveSettings(Settings flags) {
  const auto fill = [](std::string& value, const std::string& fallback) {
    if (value.empty()) value = fallback;
  };
  fill(flags.address, GetEnv("MUSTER_ADDRESS"));
  fill(flags.token, GetEnv("MUSTER_TOKEN"));
  fill(flags.ca_file, GetEnv("MUSTER_CA_FILE"));
  fill(flags.name, GetEnv("MUSTER_CLUSTER"));
  ASSIGN_OR_RETURN(const std::optional<Settings> saved,
                   flags.name.empty() ? ReadSettings()
                                      : absl::StatusOr<std::optional<Settings>>(
                                            ReadCluster(flags.name)));
  // The saved token goes to no scheduler but its own.
  if (saved &&
      (flags.address.empty() || AreOfCluster(flags.address, saved->address))) {
    fill(flags.address, saved->address);
    fill(flags.token, saved->token);
    fill(flags.ca_file, saved->ca_file);
    flags.local = saved->local;
  }
  if (flags.address.empty()) {
    return absl::FailedPreconditionError(
        "no cluster is known yet; start one on this machine with `muster up`, "
        "sign in to a team's with `muster login`, or set MUSTER_ADDRESS and "
        "MUSTER_TOKEN");
  }
  return flags;
}

}  // namespace muster::cli
