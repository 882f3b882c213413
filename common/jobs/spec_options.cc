#include "common/jobs/spec_options.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/input_source.h"
#include "common/options/command_line.h"
#include "common/rpc/job_spec.h"
#include "common/rpc/time_messages.h"

namespace muster {
namespace {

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

// Takes "12" or "12,13".
OptionSetter AddDependencies(v1::JobSpec* spec, const JobNames* names,
                             v1::Dependency::Condition condition) {
  return [=](std::string_view ids) {
    for (const std::string_view word : absl::StrSplit(ids, ',')) {
      ASSIGN_OR_RETURN(const int64_t id,
                       ParseJobId(absl::StripAsciiWhitespace(word), *names));
      v1::Dependency& after = *spec->add_after();
      after.set_job(id);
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

absl::StatusOr<std::string> PlainName(std::string_view text) {
  RETURN_IF_ERROR(CheckPlainName(text));
  return std::string(text);
}

absl::StatusOr<absl::Time> BeginTime(std::string_view text) {
  if (text == "now") return absl::Now();
  if (const absl::StatusOr<absl::Duration> wait = ParseDuration(text);
      wait.ok())
    return absl::Now() + *wait;
  for (const char* form : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%S",
                           "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
    if (absl::Time time;
        absl::ParseTime(form, text, absl::LocalTimeZone(), &time, nullptr))
      return time;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(text),
                   "' is no time; write it like 2h or 2030-01-31T18:00:00"));
}

absl::StatusOr<std::string> ArrayText(std::string_view text) {
  ASSIGN_OR_RETURN(const ArrayShape shape, ArrayShape::Parse(text));
  return shape.ToString();
}

}  // namespace

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text) {
  if (!absl::StrContains(text, '=') || text.starts_with('=')) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text), "' is not of the form NAME=VALUE"));
  }
  return std::pair<std::string, std::string>(
      absl::StrSplit(text, absl::MaxSplits('=', 1)));
}

void ClearReplacedLists(std::string_view option, v1::JobSpec& spec) {
  if (option.starts_with("after")) spec.clear_after();
  if (option == "only-node") spec.clear_only_nodes();
}

std::vector<Option> SpecOptions(v1::JobSpec& target, const JobNames& names) {
  v1::JobSpec* spec = &target;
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
      {"only-node", "NAME", "Only this node; repeat it for more.",
       Then(PlainName,
            [=](const std::string& name) { spec->add_only_nodes(name); })},
      {"avoid-node", "NAME", "Not this node; repeat it for more.",
       Then(PlainName,
            [=](const std::string& name) { spec->add_avoid_nodes(name); })},
      {"exclusive", "", "Share its nodes with no other job.",
       Then(Switch, [=](bool alone) { spec->set_exclusive(alone); })},
      {"no-exclusive", "",
       "The opposite, which overrides a job file or an old job.",
       Then(Switch, [=](bool shared) { spec->set_exclusive(!shared); })},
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
      {"tensorflow", "", "Make each process a worker in TF_CONFIG.",
       Then(Switch, [=](bool wanted) { spec->set_tensorflow(wanted); })},
      {"ports", "N",
       "Reserve N ports on each node; MUSTER_ADDRESSES has each node's first.",
       Then(Integer(0, kMaxPorts), [=](int ports) { spec->set_ports(ports); })},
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
      {"queue", "NAME",
       "One of `muster queues`. Default: default, or your only one.",
       Into(*spec->mutable_queue())},
      {"private", "",
       "Only you and admins can read it. Default: its queue can too.",
       Then(Switch, [=](bool alone) { spec->set_private_(alone); })},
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
      {"no-retry-on", "STATUS",
       "Do not retry after this exit status; repeat it for more.",
       Then(Integer(1, 255),
            [=](int status) { spec->add_no_retry_on(status); })},
      {"no-requeue", "",
       "Fail, instead of starting again, when a node is lost or drained, or "
       "the job is preempted.",
       Then(Switch, [=](bool never) { spec->set_no_requeue(never); })},
      {"start-over", "",
       "Start each attempt from the snapshot alone, without the files that "
       "earlier ones saved.",
       Then(Switch, [=](bool afresh) { spec->set_start_over(afresh); })},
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
      {"begin", "TIME",
       "Start no sooner than this: 2h from now, or 2030-01-31T18:00:00 here.",
       Then(BeginTime,
            [=](absl::Time time) {
              *spec->mutable_begin_time() = ToMessage(time);
            })},
      {"array", "INDICES",
       "Run once for each index, which is in MUSTER_ARRAY_INDEX: 0-99, or "
       "1,5,10-20:2. Add %4 to run four at a time.",
       Then(ArrayText,
            [=](const std::string& text) { spec->set_array(text); })},
      {"after", "ID", "Start once this job has succeeded; repeat it for more.",
       AddDependencies(spec, &names, v1::Dependency::CONDITION_SUCCESS)},
      {"after-failure", "ID", "Start once it has failed or been cancelled.",
       AddDependencies(spec, &names, v1::Dependency::CONDITION_FAILURE)},
      {"after-any", "ID", "Start once it has ended, in any way.",
       AddDependencies(spec, &names, v1::Dependency::CONDITION_ANY)},
      {"env", "NAME=VALUE",
       "Set a variable; repeat it for more. Of yours, only PATH travels by "
       "itself.",
       Then(NameAndValue,
            [=](const auto& pair) {
              (*spec->mutable_env())[pair.first] = pair.second;
            })},
      {"secret", "NAME",
       "Give the job this variable of yours, or else the one stored by `muster "
       "secrets`. Its value is shown nowhere. Repeat it for more.",
       [=](std::string_view name) {
         RETURN_IF_ERROR(CheckSecretName(name));
         if (std::ranges::count(spec->secrets(), name) == 0)
           spec->add_secrets(name);
         return absl::OkStatus();
       }},
      {"param", "NAME=VALUE",
       "Record a parameter, which also takes the place of {NAME} in the "
       "command; repeat it for more.",
       Then(NameAndValue,
            [=](const auto& pair) {
              (*spec->mutable_params())[pair.first] = pair.second;
            })},
      {"input", "NAME=SOURCE",
       "What the job finds read-only as ./NAME: a data set (birds, birds@2), a "
       "folder here, node:/PATH, or the outputs of job:ID; repeat it for more.",
       [spec, &names](std::string_view text) {
         ASSIGN_OR_RETURN(const auto pair, NameAndValue(text));
         ASSIGN_OR_RETURN((*spec->mutable_inputs())[pair.first],
                          ParseInput(pair.second, names));
         return absl::OkStatus();
       }},
      {"image", "REF",
       "Run in this Docker or OCI image, such as python:3.12, through "
       "Apptainer.",
       Into(*spec->mutable_image())},
  };
}

const Option& Named(const std::vector<Option>& options,
                    const std::string& name) {
  return *std::ranges::find(options, name, &Option::name);
}

}  // namespace muster
