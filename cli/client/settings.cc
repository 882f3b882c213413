#include "cli/client/settings.h"

#include "absl/strings/str_cat.h"
#include "common/base/address.h"
#include "common/base/home.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

constexpr int kSettingsVersion = 1;

bool SameScheduler(std::string_view a, std::string_view b) {
  const absl::StatusOr<Address> first = Address::Parse(a);
  const absl::StatusOr<Address> second = Address::Parse(b);
  return first.ok() && second.ok() && first->port == second->port &&
         (first->host == second->host ||
          (first->IsLoopback() && second->IsLoopback()));
}

}  // namespace

Path SettingsPath() { return SettingsDirectory() / "client.json"; }

absl::StatusOr<std::optional<Settings>> ReadSettings() {
  const Path path = SettingsPath();
  if (!Exists(path)) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 64 * kKiB));
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (json.value("version", kSettingsVersion) != kSettingsVersion) {
      return absl::FailedPreconditionError(absl::StrCat(
          path.native(),
          " is of a version that this Muster does not read; run a newer one"));
    }
    Settings settings = {json.at("address"), json.value("token", ""),
                         json.value("ca_file", ""), json.value("local", false)};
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

absl::Status WriteSettings(const Settings& settings) {
  nlohmann::ordered_json json = {{"version", kSettingsVersion},
                                 {"address", settings.address},
                                 {"token", settings.token},
                                 {"local", settings.local}};
  if (!settings.ca_file.empty()) json["ca_file"] = settings.ca_file;
  RETURN_IF_ERROR(MakeDirectories(SettingsDirectory()));
  return ReplaceFile(SettingsPath(), json.dump(2) + "\n",
                     Durability::kSurvivesPowerCut);
}

absl::StatusOr<Settings> ResolveSettings(Settings flags) {
  const auto fill = [](std::string& value, const std::string& fallback) {
    if (value.empty()) value = fallback;
  };
  fill(flags.address, GetEnv("MUSTER_ADDRESS"));
  fill(flags.token, GetEnv("MUSTER_TOKEN"));
  fill(flags.ca_file, GetEnv("MUSTER_CA_FILE"));
  ASSIGN_OR_RETURN(const std::optional<Settings> saved, ReadSettings());
  // The saved token goes to no scheduler but its own.
  if (saved &&
      (flags.address.empty() || SameScheduler(flags.address, saved->address))) {
    fill(flags.address, saved->address);
    fill(flags.token, saved->token);
    fill(flags.ca_file, saved->ca_file);
    flags.local = saved->local;
  }
  if (flags.address.empty()) {
    return absl::FailedPreconditionError(
        "no cluster is known yet; start one on this machine with `muster up`, "
        "or set MUSTER_ADDRESS and MUSTER_TOKEN");
  }
  return flags;
}

}  // namespace muster::cli
