#include "cli/submit/job_options.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/jobs/input_source.h"
#include "common/options/command_line.h"

namespace muster::cli {
namespace {

// No shell has done it in a job file, and most do not after NAME=.
absl::StatusOr<Path> WithHome(std::string_view path) {
  return path.starts_with("~/") ? absl::StrCat(GetEnv("HOME"), path.substr(1))
                                : std::string(path);
}

}  // namespace

std::vector<Option> JobOptions(JobRequest& request) {
  std::vector<Option> options = SpecOptions(request.spec, request.ids_by_name);
  std::ranges::find(options, "input", &Option::name)->set =
      [&request](std::string_view text) {
        ASSIGN_OR_RETURN(const auto pair, NameAndValue(text));
        return SetInput(pair.first, pair.second, request);
      };
  options.insert(
      std::ranges::find(options, "secret", &Option::name) + 1,
      {"secret-file", "FILE",
       "Give the job each NAME=VALUE line of this .env file as a secret. The "
       "file stays here. Repeat it for more.",
       Then(WithHome, [&request](const Path& path) {
         request.secret_files.push_back(path);
       })});
  options.insert(
      options.end(),
      {{"conda", "FILE",
        "Run in the environment of this environment.yml or requirements.txt, "
        "which each node builds once.",
        ParsedInto(request.conda, WithHome)},
       {"code", "DIR",
        "Take the snapshot of this folder. Default: the current one.",
        ParsedInto(request.code, WithHome)},
       {"in-place", "",
        "Run in the current directory, on a shared file system, instead of in "
        "a snapshot of it.",
        Into(request.in_place)}});
  return options;
}

absl::Status SetInput(const std::string& name, std::string_view source,
                      JobRequest& request) {
  request.inputs.erase(name);
  v1::Input& input = (*request.spec.mutable_inputs())[name] = {};
  if (HasSourcePrefix(source) ||
      (DatasetName::Parse(source).ok() && !Exists(source))) {
    ASSIGN_OR_RETURN(input, ParseInput(source, request.ids_by_name));
  } else {
    request.inputs[name] = *WithHome(source);
  }
  return absl::OkStatus();
}

}  // namespace muster::cli
