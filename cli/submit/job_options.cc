#include "cli/submit/job_options.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/submit/input_source.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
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

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text) {
  if (!absl::StrContains(text, '=') || text.starts_with('=')) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text), "' is not of the form NAME=VALUE"));
  }
  return std::pair<std::string, std::string>(
      absl::StrSplit(text, absl::MaxSplits('=', 1)));
}

// Takes "12" or "12,13".
OptionSetter AddDependencies(JobRequest* request,
                             v1::Dependency::Condition condition) {
  return [=](std::string_view ids) {
    for (const std::string_view word : absl::StrSplit(ids, ',')) {
      ASSIGN_OR_RETURN(const int64_t id,
                       ParseJobId(absl::StripAsciiWhitespace(word), *request));
      v1::Dependency& after = *request->spec.add_after();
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

absl::StatusOr<std::string> ArrayText(std::string_view text) {
  ASSIGN_OR_RETURN(const ArrayShape shape, ArrayShape::Parse(text));
  return shape.ToString();
}

}  // namespace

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
      {"no-retry-on", "STATUS",
       "Do not retry after this exit status; repeat it for more.",
       Then(Integer(1, 255),
            [=](int status) { spec->add_no_retry_on(status); })},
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
       AddDependencies(&request, v1::Dependency::CONDITION_SUCCESS)},
      {"after-failure", "ID", "Start once it has failed or been cancelled.",
       AddDependencies(&request, v1::Dependency::CONDITION_FAILURE)},
      {"after-any", "ID", "Start once it has ended, in any way.",
       AddDependencies(&request, v1::Dependency::CONDITION_ANY)},
      {"env", "NAME=VALUE",
       "Set a variable; repeat it for more. Of yours, only PATH travels by "
       "itself.",
       Then(NameAndValue,
            [=](const auto& pair) {
              (*spec->mutable_env())[pair.first] = pair.second;
            })},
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
       [&request](std::string_view text) {
         ASSIGN_OR_RETURN(const auto pair, NameAndValue(text));
         return SetInput(pair.first, pair.second, request);
       }},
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

}  // namespace muster::cli
