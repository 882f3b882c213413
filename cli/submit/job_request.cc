#include "cli/submit/job_request.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/array_shape.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/options/yaml_file.h"
#include "common/rpc/job_spec.h"
#include "common/rpc/time_messages.h"
#include "yaml-cpp/yaml.h"

namespace muster::cli {
namespace {

// A setter that parses the value and hands it to `store`.
template <typename Parser, typename Store>
OptionSetter Then(Parser parse, Store store) {
  return [=](std::string_view text) {
    const auto parsed = parse(text);
    if (parsed.ok()) store(*parsed);
    return parsed.status();
  };
}

auto Integer(int min, int max) {
  return [=](std::string_view text) -> absl::StatusOr<int> {
    return ParseInteger(text, min, max);
  };
}

absl::StatusOr<bool> Switch(std::string_view text) {
  bool value = false;
  RETURN_IF_ERROR(Into(value)(text));
  return value;
}

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text) {
  if (!absl::StrContains(text, '=') || text.starts_with('=')) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text), "' is not of the form NAME=VALUE"));
  }
  return std::pair<std::string, std::string>(
      absl::StrSplit(text, absl::MaxSplits('=', 1)));
}

// No shell has done it in a job file, and most do not after NAME=.
Path ExpandHome(const std::string& path) {
  return path.starts_with("~/") ? GetEnv("HOME") + path.substr(1) : path;
}

// Takes "12" or "12,13".
OptionSetter AddDependencies(v1::JobSpec* spec,
                             v1::Dependency::Condition condition) {
  return [=](std::string_view ids) {
    for (const std::string_view word : absl::StrSplit(ids, ',')) {
      const absl::StatusOr<int64_t> id =
          ParseInteger(absl::StripAsciiWhitespace(word), 1, INT64_MAX);
      if (!id.ok())
        return absl::InvalidArgumentError(absl::StrCat(
            "'", Printable(word), "' is not a job's id, which is a number"));
      v1::Dependency& after = *spec->add_after();
      after.set_job(*id);
      after.set_condition(condition);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Labels> OneLabel(std::string_view text) {
  Labels label;
  RETURN_IF_ERROR(AddLabel(text, label));
  return label;
}

absl::StatusOr<std::string> ArrayText(std::string_view text) {
  ASSIGN_OR_RETURN(const ArrayShape shape, ArrayShape::Parse(text));
  return shape.ToString();
}

// The one list of a job's options: flags, a job file's keys and the help all
// come from it.
std::vector<Option> JobOptions(JobRequest& request) {
  v1::JobSpec* spec = &request.spec;
  return {
      {"gpus", "N",
       "GPUs in all, over every node. A fraction below 1 shares a GPU: it is "
       "accounted, not enforced. Default: 0.",
       Then(ParseAmount, [=](double gpus) { spec->set_gpus(gpus); })},
      {"gpu-model", "NAME",
       "Only GPUs with this word in their model, such as A100; commas separate "
       "alternatives.",
       Into(*spec->mutable_gpu_model())},
      {"gpu-memory", "SIZE", "Only GPUs with at least this much memory.",
       Then(ParseSize,
            [=](int64_t bytes) { spec->set_gpu_memory_bytes(bytes); })},
      {"node-label", "KEY=VALUE",
       "Only nodes with this label; repeat it for more.",
       Then(OneLabel,
            [=](const Labels& label) {
              (*spec->mutable_node_labels())[label.begin()->first] =
                  label.begin()->second;
            })},
      {"nodes", "N",
       "Exactly N nodes. Default: one, or with --ddp as few as fit.",
       Then(Integer(1, kMaxNodes), [=](int nodes) { spec->set_nodes(nodes); })},
      {"ddp", "",
       "Start one process for each GPU, with RANK, WORLD_SIZE and LOCAL_RANK "
       "set.",
       Then(Switch, [=](bool ddp) { spec->set_ddp(ddp); })},
      {"procs-per-node", "K",
       "Start K processes on each node, with the same variables.",
       Then(Integer(1, kMaxProcsPerNode),
            [=](int count) { spec->set_procs_per_node(count); })},
      {"cpus", "C",
       "CPUs on each node. Default: its GPUs' share of the node, or without "
       "GPUs one for each process.",
       Then(ParseAmount, [=](double cpus) { spec->set_cpus(cpus); })},
      {"memory", "SIZE",
       "Memory on each node, such as 16G; above it the job is killed. Default: "
       "its GPUs' share, and no limit.",
       Then(ParseSize, [=](int64_t bytes) { spec->set_memory_bytes(bytes); })},
      {"name", "NAME", "Default: the name of the script or program.",
       Into(*spec->mutable_name())},
      {"experiment", "NAME", "A label that groups jobs.",
       Into(*spec->mutable_experiment())},
      {"queue", "NAME", "One of `muster queues`. Default: default.",
       Into(*spec->mutable_queue())},
      {"priority", "N", "A higher priority goes first. Default: 0.",
       Then(Integer(-kMaxPriority, kMaxPriority),
            [=](int priority) { spec->set_priority(priority); })},
      {"preemptible", "",
       "It may borrow idle GPUs, and be stopped and resumed to make room.",
       Then(Switch, [=](bool may) { spec->set_preemptible(may); })},
      {"no-preemptible", "",
       "The opposite, which overrides a job file or an old job.",
       Then(Switch, [=](bool never) { spec->set_preemptible(!never); })},
      {"grace", "DURATION",
       "The time from SIGTERM to SIGKILL when the job is stopped. Default: "
       "15s.",
       Then(ParseDuration,
            [=](absl::Duration grace) {
              *spec->mutable_grace() = ToMessage(grace);
            })},
      {"time-limit", "DURATION",
       "Stop each attempt after this long. A job with a limit can start in "
       "gaps. Default: its queue's, or none.",
       Then(ParseDuration,
            [=](absl::Duration limit) {
              limit == absl::ZeroDuration()
                  ? spec->clear_time_limit()
                  : spec->mutable_time_limit()->CopyFrom(ToMessage(limit));
            })},
      {"retries", "N",
       "Try again up to N times after the job's own failure. A lost node uses "
       "up none. Default: 0.",
       Then(Integer(0, kMaxRetries),
            [=](int retries) { spec->set_retries(retries); })},
      {"no-requeue", "",
       "Fail, instead of starting again, when a node is lost or drained, or "
       "the job is preempted.",
       Then(Switch, [=](bool never) { spec->set_no_requeue(never); })},
      {"hang-timeout", "DURATION",
       "Restart the job when it writes neither output nor an event for this "
       "long; 0 is never. Default: 0.",
       Then(ParseDuration,
            [=](absl::Duration timeout) {
              timeout == absl::ZeroDuration()
                  ? spec->clear_hang_timeout()
                  : spec->mutable_hang_timeout()->CopyFrom(ToMessage(timeout));
            })},
      {"hold", "", "Wait for `muster release` before starting.",
       Then(Switch, [=](bool hold) { spec->set_hold(hold); })},
      {"array", "INDICES",
       "Run once for each index, which is in MUSTER_ARRAY_INDEX: 0-99, or "
       "1,5,10-20:2. Add %4 to run four at a time.",
       Then(ArrayText,
            [=](const std::string& text) { spec->set_array(text); })},
      {"after", "ID", "Start once this job has succeeded; repeat it for more.",
       AddDependencies(spec, v1::Dependency::CONDITION_SUCCESS)},
      {"after-failure", "ID", "Start once it has failed or been cancelled.",
       AddDependencies(spec, v1::Dependency::CONDITION_FAILURE)},
      {"after-any", "ID", "Start once it has ended, in any way.",
       AddDependencies(spec, v1::Dependency::CONDITION_ANY)},
      {"env", "NAME=VALUE",
       "Set a variable; repeat it for more. Of yours, only PATH travels by "
       "itself.",
       Then(NameAndValue,
            [=](const auto& pair) {
              (*spec->mutable_env())[pair.first] = pair.second;
            })},
      {"input", "NAME=DIR",
       "Send a folder, which the job finds read-only as ./NAME; repeat it for "
       "more.",
       Then(NameAndValue,
            [&request](const auto& pair) {
              request.inputs[pair.first] = ExpandHome(pair.second);
            })},
      {"in-place", "",
       "Run in the current directory, on a shared file system, instead of in a "
       "snapshot of it.",
       Into(request.in_place)},
  };
}

const Option& Named(const std::vector<Option>& options,
                    const std::string& name) {
  return *std::ranges::find(options, name, &Option::name);
}

absl::Status SetCommand(const YamlEntry& entry, v1::JobSpec& spec) {
  if (entry.shape == YamlEntry::Shape::kMap)
    return absl::InvalidArgumentError(absl::StrCat(
        entry.place, ": is a list of words, or one line for a shell"));
  if (entry.shape == YamlEntry::Shape::kList) {
    spec.mutable_command()->Assign(entry.values.begin(), entry.values.end());
    return absl::OkStatus();
  }
  // Plain words need no shell, and without one errors and signals are the
  // program's own.
  const std::string_view line =
      absl::StripAsciiWhitespace(entry.values.front());
  std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  const bool needs_shell =
      line.find_first_of("|&;<>()$`\\\"'*?[]{}~#\t\n") !=
          std::string_view::npos ||
      (!words.empty() &&
       (absl::StrContains(words.front(), '=') || words.front() == "exit"));
  if (needs_shell) words = {"sh", "-c", std::string(line)};
  spec.mutable_command()->Assign(words.begin(), words.end());
  return absl::OkStatus();
}

}  // namespace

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
  if (Has("after") || Has("after-failure") || Has("after-any"))
    request.spec.clear_after();
  const std::vector<Option> options = JobOptions(request);
  for (const auto& [name, value] : given_)
    Named(options, name).set(value).IgnoreError();  // Checked when given.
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

absl::StatusOr<JobRequest> ReadJobFile(const Path& path) {
  JobRequest request;
  const std::vector<Option> options = JobOptions(request);
  std::vector<std::string> names = {"command"};
  for (const Option& option : options) names.push_back(option.name);
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlFile(path, names));
  for (const YamlEntry& entry : entries) {
    if (entry.option == "command") {
      RETURN_IF_ERROR(SetCommand(entry, request.spec));
    } else if (entry.option == "env" || entry.option == "input" ||
               entry.option == "node-label" ||
               entry.option.starts_with("after")) {
      for (const std::string& value : entry.values)
        RETURN_IF_ERROR(
            At(entry.place, Named(options, entry.option).set(value)));
    } else {
      RETURN_IF_ERROR(SetFromScalar(Named(options, entry.option), entry));
    }
  }
  return request;
}

absl::Status Complete(JobRequest& request) {
  v1::JobSpec& spec = request.spec;
  spec.set_search_path(GetEnv("PATH"));
  // A virtual environment is activated on top of a conda one, not below it.
  const std::string virtual_environment = GetEnv("VIRTUAL_ENV");
  spec.set_python_environment(virtual_environment.empty()
                                  ? GetEnv("CONDA_PREFIX")
                                  : virtual_environment);
  if (request.in_place) spec.set_in_place_directory(Absolute(".").native());
  for (const auto& [name, folder] : request.inputs)
    (*spec.mutable_inputs())[name];
  return CompleteJobSpec(spec);
}

std::string RenderJobFile(const JobRequest& request) {
  const v1::JobSpec& spec = request.spec;
  YAML::Emitter out;
  const auto put = [&](bool wanted, const char* key, const auto& value) {
    if (wanted) out << YAML::Key << key << YAML::Value << value;
  };
  out << YAML::BeginMap << YAML::Key << "command" << YAML::Value << YAML::Flow
      << YAML::BeginSeq;
  for (const std::string& word : spec.command())
    out << YAML::DoubleQuoted << word;
  out << YAML::EndSeq;
  put(true, "name", spec.name());
  put(!spec.experiment().empty(), "experiment", spec.experiment());
  put(true, "gpus", absl::StrCat(spec.gpus()));
  put(!spec.gpu_model().empty(), "gpu_model", spec.gpu_model());
  put(spec.gpu_memory_bytes() > 0, "gpu_memory",
      TypedSize(spec.gpu_memory_bytes()));
  put(!spec.node_labels().empty(), "node_label",
      Labels(spec.node_labels().begin(), spec.node_labels().end()));
  put(spec.nodes() > 0, "nodes", spec.nodes());
  put(spec.ddp(), "ddp", true);
  put(spec.procs_per_node() > 0, "procs_per_node", spec.procs_per_node());
  put(spec.cpus() > 0, "cpus", absl::StrCat(spec.cpus()));
  put(spec.memory_bytes() > 0, "memory", TypedSize(spec.memory_bytes()));
  put(true, "queue", spec.queue());
  put(true, "priority", spec.priority());
  put(spec.preemptible(), "preemptible", true);
  put(true, "grace", TypedDuration(FromMessage(spec.grace())));
  put(spec.has_time_limit(), "time_limit",
      TypedDuration(FromMessage(spec.time_limit())));
  put(spec.retries() > 0, "retries", spec.retries());
  put(spec.no_requeue(), "no_requeue", true);
  put(spec.has_hang_timeout(), "hang_timeout",
      TypedDuration(FromMessage(spec.hang_timeout())));
  put(spec.hold(), "hold", true);
  put(!spec.array().empty(), "array", spec.array());
  std::map<v1::Dependency::Condition, std::vector<int64_t>> awaited;
  for (const v1::Dependency& after : spec.after())
    awaited[after.condition()].push_back(after.job());
  for (const auto& [key, condition] :
       {std::pair("after", v1::Dependency::CONDITION_SUCCESS),
        {"after_failure", v1::Dependency::CONDITION_FAILURE},
        {"after_any", v1::Dependency::CONDITION_ANY}})
    put(awaited.contains(condition), key, awaited[condition]);
  put(!spec.env().empty(), "env",
      std::map<std::string, std::string>(spec.env().begin(), spec.env().end()));
  put(!request.inputs.empty(), "input",
      std::map<std::string, std::string>(request.inputs.begin(),
                                         request.inputs.end()));
  put(request.in_place, "in_place", true);
  out << YAML::EndMap;
  return absl::StrCat(out.c_str(), "\n");
}

}  // namespace muster::cli
