#include "cli/submit/job_request.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/submit/conda_file.h"
#include "cli/submit/job_file.h"
#include "cli/submit/job_options.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/job_spec.h"
#include "common/jobs/option_table.h"
#include "common/jobs/packages.h"

namespace muster::cli {

std::vector<Option> JobFlags::Options(const std::vector<std::string>& except) {
  JobRequest unused;
  std::vector<Option> options = JobOptions(unused);
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::count(except, option.name) > 0;
  });
  for (Option& option : options) {
    option.set = [this, name = option.name](std::string_view value) {
      given_.emplace_back(name, value);
      JobRequest trial;
      return Named(JobOptions(trial), name).set(value);
    };
  }
  return options;
}

std::vector<Option> JobFlags::Overrides(
    const std::vector<std::string>& except) {
  std::vector<Option> options = Options(except);
  for (Option& option : options)
    option.help = option.help.substr(0, option.help.find(" Default:"));
  return options;
}

bool JobFlags::Has(const std::string& name) const {
  return std::ranges::any_of(
      given_, [&](const auto& flag) { return flag.first == name; });
}

void JobFlags::ApplyTo(JobRequest& request) const {
  for (const auto& [name, value] : given_)
    ClearReplacedLists(name, request.spec);
  const std::vector<Option> options = JobOptions(request);
  for (const auto& [name, value] : given_)
    Named(options, name).set(value).IgnoreError();  // Checked when given.
}

void JobFlags::MoveTo(v1::DraftJobRequest& request) {
  v1::JobSpec unused;
  const JobNames no_names;
  const std::vector<Option> remote = SpecOptions(unused, no_names);
  std::erase_if(given_, [&](const auto& flag) {
    const auto& [name, value] = flag;
    // An input may be a folder here, and a time is in this machine's zone.
    if (name == "input" || name == "begin" || !IsUtf8(value) ||
        std::ranges::count(remote, name, &Option::name) == 0)
      return false;
    v1::DraftJobRequest::Option& option = *request.add_options();
    option.set_name(name);
    option.set_value(value);
    return true;
  });
}

absl::StatusOr<JobRequest> JobFlags::Resolve(const Arguments& arguments) const {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.size() > 1 ||
      (operands.size() == 1 &&
       (!Exists(operands[0]) || operands[0].ends_with(".py") ||
        operands[0].ends_with(".sh")))) {
    return absl::InvalidArgumentError(absl::StrCat(
        operands.size() == 1
            ? absl::StrCat("there is no job file '", operands[0], "'; ")
            : "",
        "to run a command, put -- before it, as in: muster run -- ",
        ShellLine(operands)));
  }
  JobRequest request;
  if (!operands.empty()) {
    ASSIGN_OR_RETURN(request, ReadJobFile(operands[0]));
  }
  ApplyTo(request);
  if (arguments.command)
    request.spec.mutable_command()->Assign(arguments.command->begin(),
                                           arguments.command->end());
  if (operands.empty() && request.spec.command().empty()) {
    return absl::InvalidArgumentError(
        "say what to run: a command after --, as in `muster run -- python "
        "train.py`, or a job file");
  }
  const absl::Status status = Complete(request);
  RETURN_IF_ERROR(operands.empty() ? status : At(operands[0], status));
  return request;
}

v1::JobSpec SpecAsSubmitted(const v1::Job& job) {
  v1::JobSpec spec = job.spec();
  if (job.time_limit_is_default()) spec.clear_time_limit();
  return spec;
}

absl::Status Complete(JobRequest& request) {
  v1::JobSpec& spec = request.spec;
  spec.set_search_path(GetEnv("PATH"));
  // A virtual environment is activated on top of a conda one, not below it.
  const std::string virtual_environment = GetEnv("VIRTUAL_ENV");
  spec.set_python_environment(virtual_environment.empty()
                                  ? GetEnv("CONDA_PREFIX")
                                  : virtual_environment);
  if (request.in_place) {
    spec.set_in_place_directory(Absolute(".").native());
    spec.set_umask(OwnUmask());
  }

  if (!request.conda.empty())
    RETURN_IF_ERROR(
        At("conda", ReadCondaFile(request.conda, request.code, spec)));
  // The submitter's environment would only get in the way of the job's own.
  if (BringsEnvironment(spec)) spec.clear_python_environment();
  // Only the scheduler knows which queue is the user's.
  const std::string queue = spec.queue();
  RETURN_IF_ERROR(CompleteJobSpec(spec));
  spec.set_queue(queue);
  return absl::OkStatus();
}

}  // namespace muster::cli
