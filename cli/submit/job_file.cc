#include "cli/submit/job_file.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/submit/job_options.h"
#include "cli/submit/sweep_keys.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/jobs/command.h"
#include "common/jobs/conditions.h"
#include "common/jobs/option_table.h"
#include "common/jobs/param_spec.h"
#include "common/rpc/time_messages.h"
#include "yaml-cpp/yaml.h"

namespace muster::cli {
namespace {

absl::Status SetCommand(const YamlEntry& entry, v1::JobSpec& spec) {
  if (entry.shape == YamlEntry::Shape::kMap)
    return absl::InvalidArgumentError(absl::StrCat(
        entry.place, ": is a list of words, or one line for a shell"));
  if (entry.shape == YamlEntry::Shape::kList) {
    spec.mutable_command()->Assign(entry.values.begin(), entry.values.end());
    return absl::OkStatus();
  }
  const std::vector<std::string> words = CommandOfLine(entry.values.front());
  spec.mutable_command()->Assign(words.begin(), words.end());
  return absl::OkStatus();
}

bool TakesSeveral(const std::string& option) {
  const std::string name = absl::StrReplaceAll(option, {{"-", "_"}});
  const auto known =
      std::ranges::find(OptionFields(), name, &OptionField::name);
  return known != OptionFields().end()
             ? known->field->is_repeated()
             : name == "secret_file" || name.starts_with("after");
}

}  // namespace

YamlKeys JobFileKeys() {
  JobRequest unused;
  YamlKeys keys = SweepKeys();
  const std::vector<std::string> options = NamesOf(JobOptions(unused));
  keys.options.insert(keys.options.begin(), options.begin(), options.end());
  keys.options.insert(keys.options.begin(), "command");
  return keys;
}

absl::Status ApplyEntries(std::span<const YamlEntry> entries,
                          JobRequest& request) {
  const std::vector<Option> options = JobOptions(request);
  for (const YamlEntry& entry : entries) {
    if (entry.option == "command") {
      RETURN_IF_ERROR(SetCommand(entry, request.spec));
    } else if (std::ranges::count(SweepKeys().options, entry.option) > 0) {
      RETURN_IF_ERROR(ApplySweepEntry(entry, *request.spec.mutable_sweep()));
    } else if (entry.option == "conda" &&
               entry.shape == YamlEntry::Shape::kScalar &&
               absl::StrContains(entry.values.front(), '\n')) {
      request.conda.clear();
      request.spec.set_conda_file("environment.yml");
      request.spec.set_conda_text(entry.values.front());
    } else if (TakesSeveral(entry.option)) {
      for (const std::string& value : entry.values)
        RETURN_IF_ERROR(
            At(entry.place, Named(options, entry.option).set(value)));
    } else {
      RETURN_IF_ERROR(SetFromScalar(Named(options, entry.option), entry));
    }
  }
  return absl::OkStatus();
}

YamlKeys PipelineKeys() {
  YamlKeys keys = JobFileKeys();
  keys.options.emplace_back("jobs");
  keys.nesting.emplace_back("jobs");
  return keys;
}

absl::StatusOr<JobRequest> ReadJobFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlFile(path, PipelineKeys()));
  if (const auto jobs = std::ranges::find(entries, "jobs", &YamlEntry::option);
      jobs != entries.end())
    return absl::InvalidArgumentError(absl::StrCat(
        jobs->place,
        ": makes this a pipeline; submit it with `muster pipeline`"));
  JobRequest request;
  RETURN_IF_ERROR(ApplyEntries(entries, request));
  return request;
}

namespace {

void EmitJob(const JobRequest& request, std::span<const JobRequest> pipeline,
             YAML::Emitter& out) {
  const v1::JobSpec& spec = request.spec;
  const auto job_name = [&](int64_t id) {
    return id < 0 && -id <= std::ssize(pipeline) ? pipeline[-id - 1].spec.name()
                                                 : absl::StrCat(id);
  };
  const auto put = [&](bool wanted, const char* key, const auto& value) {
    if (wanted) out << YAML::Key << key << YAML::Value << value;
  };
  out << YAML::BeginMap << YAML::Key << "command" << YAML::Value << YAML::Flow
      << YAML::BeginSeq;
  for (const std::string& word : spec.command())
    out << YAML::DoubleQuoted << word;
  out << YAML::EndSeq;
  put(spec.gpus() == 0, "gpus", 0);  // It may have been forgotten.
  for (const OptionField& option : OptionFields()) {
    const std::vector<std::string> values = TypedValues(option, spec);
    if (values.empty() || (option.name == "array" && spec.has_sweep()))
      continue;
    out << option.name;
    if (option.field->is_map()) {
      std::map<std::string, std::string> entries;
      for (const std::string& value : values)
        entries.insert(*NameAndValue(value));
      out << entries;
    } else if (option.field->is_repeated()) {
      out << values;
    } else {
      out << values.front();
    }
  }
  std::map<v1::Dependency::Condition, std::vector<std::string>> awaited;
  for (const v1::Dependency& after : spec.after())
    awaited[after.condition()].push_back(
        after.job_name().empty() ? job_name(after.job()) : after.job_name());
  for (const ConditionNames& names : kConditions)
    put(!awaited[names.condition].empty(), names.option,
        awaited[names.condition]);
  put(!request.secret_files.empty(), "secret_file",
      std::vector<std::string>(request.secret_files.begin(),
                               request.secret_files.end()));
  std::map<std::string, std::string> inputs(request.inputs.begin(),
                                            request.inputs.end());
  for (const auto& [name, input] : spec.inputs())
    inputs.try_emplace(name,
                       input.job() < 0
                           ? absl::StrCat("job:", job_name(input.job()),
                                          input.job_path().empty() ? "" : "/",
                                          input.job_path())
                           : TypedSource(input));
  put(!inputs.empty(), "input", inputs);
  if (spec.has_sweep()) RenderSweepKeys(spec.sweep(), out);
  put(!request.conda.empty(), "conda", request.conda.native());
  put(request.conda.empty() && !spec.conda_text().empty(), "conda",
      spec.conda_text());
  put(!request.code.empty(), "code", request.code.native());
  put(request.in_place, "in_place", true);
  out << YAML::EndMap;
}

}  // namespace

std::string RenderJobFile(const JobRequest& request) {
  YAML::Emitter out;
  EmitJob(request, {}, out);
  return absl::StrCat(out.c_str(), "\n");
}

std::string RenderPipelineFile(std::span<const JobRequest> jobs) {
  YAML::Emitter out;
  out << YAML::BeginMap << "jobs" << YAML::BeginMap;
  for (const JobRequest& job : jobs) {
    out << job.spec.name();
    EmitJob(job, jobs, out);
  }
  out << YAML::EndMap << YAML::EndMap;
  return absl::StrCat(out.c_str(), "\n");
}

}  // namespace muster::cli
