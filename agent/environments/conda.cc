#include "agent/environments/conda.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// Requirements name no Python, and every node must choose the same.
constexpr char kPythonForRequirements[] = "python=3.12";

// So that pip takes nothing in the account's home for installed.
constexpr char kNoUserPackages[] = "PYTHONNOUSERSITE=1";

absl::Status InstallEnvironmentFile(Build& build, const Path& installer,
                                    const Path& file, const Path& prefix) {
  std::vector<std::string> command = {
      installer.native(), "env",    "create",     "--prefix",
      prefix.native(),    "--file", file.native()};
  // Conda never asks here, and older ones lack the flag.
  if (installer.filename() == "micromamba") command.emplace_back("--yes");
  return build.Run(command, {kNoUserPackages, "CONDA_ALWAYS_YES=true",
                             "MAMBA_ALWAYS_YES=true"});
}

absl::Status InstallRequirements(Build& build, const Path& installer,
                                 const Path& file, const Path& prefix) {
  RETURN_IF_ERROR(build.Run({installer.native(), "create", "--yes", "--prefix",
                             prefix.native(), kPythonForRequirements, "pip"},
                            {kNoUserPackages}));
  const std::string programs = prefix / "bin";
  return build.Run(
      {programs + "/python", "-m", "pip", "install", "--no-input",
       "--requirement", file.native()},
      {kNoUserPackages, absl::StrCat("PATH=", programs, ":", GetEnv("PATH"))});
}

std::map<std::string, std::string> DeclaredVariables(const Path& prefix) {
  const nlohmann::json state = nlohmann::json::parse(
      ReadFile(prefix / "conda-meta/state", kMiB).value_or(""), nullptr,
      /*allow_exceptions=*/false);
  std::map<std::string, std::string> variables;
  if (!state.contains("env_vars")) return variables;
  for (const auto& entry : state.at("env_vars").items()) {
    variables[entry.key()] = entry.value().is_string()
                                 ? entry.value().get<std::string>()
                                 : entry.value().dump();
  }
  return variables;
}

}  // namespace

absl::StatusOr<CondaEnvironment> BuildConda(const Path& installer,
                                            const std::string& file_name,
                                            std::string_view text,
                                            const Path& store,
                                            const BuildWatcher& watcher) {
  const std::string content = absl::StrReplaceAll(
      absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}});
  const bool is_requirements = absl::EndsWithIgnoreCase(file_name, ".txt");
  // The installers go by a file's ending.
  const std::string name =
      is_requirements ? "requirements.txt" : "environment.yml";
  Build build(store / DigestOf(absl::StrCat(name, "\n", content)).substr(0, 24),
              absl::StrCat("building the environment of ",
                           file_name.empty() ? name : file_name),
              watcher);
  const Path prefix = build.folder() / "env";
  const auto install = [&]() -> absl::StatusOr<std::string> {
    const Path file = build.folder() / name;
    RETURN_IF_ERROR(ReplaceFile(file, content, Durability::kSurvivesProcess));
    RETURN_IF_ERROR(
        is_requirements
            ? InstallRequirements(build, installer, file, prefix)
            : InstallEnvironmentFile(build, installer, file, prefix));
    return std::string();
  };
  RETURN_IF_ERROR(build.Once(install).status());
  return CondaEnvironment{.prefix = prefix,
                          .variables = DeclaredVariables(prefix)};
}

}  // namespace muster::agent
