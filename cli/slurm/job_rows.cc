#include "cli/slurm/job_rows.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/render/job_text.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/values.h"
#include "common/base/account.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/conditions.h"
#include "common/rpc/time_messages.h"

namespace muster::slurm {
namespace {

const std::map<std::string, std::string>& ShortStates() {
  static const auto* const kStates = new std::map<std::string, std::string>{
      {"PENDING", "PD"},   {"RUNNING", "R"},         {"COMPLETING", "CG"},
      {"COMPLETED", "CD"}, {"CANCELLED", "CA"},      {"FAILED", "F"},
      {"TIMEOUT", "TO"},   {"OUT_OF_MEMORY", "OOM"}, {"NODE_FAIL", "NF"},
      {"PREEMPTED", "PR"}, {"SUSPENDED", "S"},       {"CONFIGURING", "CF"}};
  return *kStates;
}

std::string ReasonOf(const v1::Job& job) {
  switch (job.reason_code()) {
    case v1::REASON_WAITING_FOR_RESOURCES:
    case v1::REASON_WAITING_FOR_PREEMPTION:
      return "Resources";
    case v1::REASON_WAITING_ITS_TURN:
      return "Priority";
    case v1::REASON_NO_SUITABLE_NODES:
    case v1::REASON_WAITING_FOR_NODES:
    case v1::REASON_PROVIDER_FAILED:
      return "ReqNodeNotAvail";
    case v1::REASON_HELD:
      return "JobHeldUser";
    case v1::REASON_WAITING_FOR_DEPENDENCY:
      return "Dependency";
    case v1::REASON_DEPENDENCY_UNMET:
      return "DependencyNeverSatisfied";
    case v1::REASON_WAITING_TO_BEGIN:
    case v1::REASON_WAITING_TO_RETRY:
      return "BeginTime";
    case v1::REASON_QUEUE_LIMIT:
      return "QOSGrpGRES";
    case v1::REASON_USER_LIMIT:
      return "QOSMaxGRESPerUser";
    case v1::REASON_ARRAY_LIMIT:
      return "JobArrayTaskLimit";
    case v1::REASON_TIME_LIMIT:
      return "TimeLimit";
    case v1::REASON_OUT_OF_MEMORY:
      return "OutOfMemory";
    case v1::REASON_EXITED:
      return "NonZeroExitCode";
    default:
      return "None";
  }
}

std::vector<std::string> NodesHeldBy(const v1::Job& job) {
  std::vector<std::string> nodes;
  if (job.attempts().empty() || job.state() == v1::JOB_STATE_QUEUED)
    return nodes;
  for (const v1::Task& task : job.attempts().rbegin()->tasks())
    nodes.push_back(task.node());
  return nodes;
}

void AddTimes(const v1::Job& job, Row& row) {
  const v1::JobSpec& spec = job.spec();
  const bool started = !NodesHeldBy(job).empty();
  const absl::Duration used =
      started ? cli::RunTimeOf(job, absl::Now()).value_or(absl::ZeroDuration())
              : absl::ZeroDuration();
  const absl::Duration limit = FromMessage(spec.time_limit());
  const bool limited = limit > absl::ZeroDuration();
  const absl::Time start =
      started ? FromMessage(job.attempts().rbegin()->place_time())
              : FromMessage(spec.begin_time());
  row["timeused"] = ShortTime(used);
  row["elapsed"] = LongTime(used);
  row["elapsedraw"] = absl::StrCat(absl::ToInt64Seconds(used));
  row["timelimit"] = limited ? ShortTime(limit) : "UNLIMITED";
  row["longlimit"] = limited ? LongTime(limit) : "UNLIMITED";
  row["timeleft"] =
      limited ? ShortTime(std::max(limit - used, absl::ZeroDuration()))
              : "UNLIMITED";
  row["submittime"] = DateAndTime(FromMessage(job.submit_time()));
  row["starttime"] =
      started || spec.has_begin_time() ? DateAndTime(start) : "N/A";
  row["endtime"] = job.has_end_time() ? DateAndTime(FromMessage(job.end_time()))
                   : started && limited ? DateAndTime(start + limit)
                                        : "N/A";
}

void AddResources(const v1::Job& job, Row& row) {
  const v1::JobSpec& spec = job.spec();
  const std::vector<std::string> nodes = NodesHeldBy(job);
  const int64_t count =
      nodes.empty() ? std::max(spec.nodes(), 1) : std::ssize(nodes);
  const int64_t cpus = std::max<int64_t>(1, std::llround(spec.cpus()));
  const int64_t gpus = std::llround(std::ceil(spec.gpus()));
  row["numnodes"] = absl::StrCat(count);
  row["numtasks"] = Recorded(spec, "tasks", row["numnodes"]);
  row["cpuspertask"] = Recorded(spec, "cpus_per_task", "1");
  row["numcpus"] = absl::StrCat(cpus * count);
  row["mincpus"] = absl::StrCat(cpus);
  row["minmemory"] =
      spec.memory_bytes() > 0 ? TypedSize(spec.memory_bytes()) : "0";
  row["gres"] =
      gpus > 0 ? absl::StrCat("gres:gpu:", (gpus + count - 1) / count) : "N/A";
  row["tres"] = absl::StrCat(
      "cpu=", cpus * count, gpus > 0 ? absl::StrCat(",gres/gpu=", gpus) : "",
      spec.memory_bytes() > 0 ? ",mem=" + TypedSize(spec.memory_bytes() * count)
                              : "",
      ",node=", count);
  row["nodelist"] = CompressHosts(nodes);
  row["batchhost"] = nodes.empty() ? "n/a" : nodes.front();
  row["reasonlist"] =
      nodes.empty() ? "(" + row["reason"] + ")" : row["nodelist"];
}

// "PENDING", "TIMEOUT"
std::string SlurmState(const v1::Job& job) {
  switch (job.state()) {
    case v1::JOB_STATE_QUEUED:
      return "PENDING";
    case v1::JOB_STATE_STOPPING:
      return "COMPLETING";
    case v1::JOB_STATE_SUCCEEDED:
      return "COMPLETED";
    case v1::JOB_STATE_CANCELLED:
      return "CANCELLED";
    case v1::JOB_STATE_FAILED:
      break;
    default:
      return "RUNNING";
  }
  switch (job.reason_code()) {
    case v1::REASON_TIME_LIMIT:
      return "TIMEOUT";
    case v1::REASON_OUT_OF_MEMORY:
      return "OUT_OF_MEMORY";
    case v1::REASON_NODE_LOST:
    case v1::REASON_NODE_FAULT:
      return "NODE_FAIL";
    case v1::REASON_PREEMPTED:
      return "PREEMPTED";
    default:
      return "FAILED";
  }
}

Row RowOf(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  const std::string id = absl::StrCat(job.id());
  const std::string parent =
      job.has_array_id() ? absl::StrCat(job.array_id()) : id;
  const std::string index =
      job.has_array_id() ? absl::StrCat(job.array_index()) : "N/A";
  const int signal =
      job.exit_code() > kExitBySignal ? job.exit_code() - kExitBySignal : 0;
  const bool is_batch = IsBatchJob(spec);
  std::vector<std::string> awaited;
  for (const v1::Dependency& after : spec.after())
    awaited.push_back(absl::StrCat(NamesOf(after.condition()).in_slurm, ":",
                                   after.job(), "(unfulfilled)"));
  Row row = {
      {"jobid", job.has_array_id() ? parent + "_" + index : id},
      {"jobidraw", id},
      {"arrayjobid", parent},
      {"arraytaskid", index},
      {"name", job.name()},
      {"username", job.owner()},
      {"partition", spec.queue()},
      {"account", Recorded(spec, "account", "(null)")},
      {"comment", Recorded(spec, "comment", "(null)")},
      {"qos", Recorded(spec, "qos", "(null)")},
      {"state", SlurmState(job)},
      {"statecompact", ShortStates().at(SlurmState(job))},
      {"reason", ReasonOf(job)},
      {"priority", absl::StrCat(spec.priority())},
      {"exitcode", absl::StrCat(signal > 0 ? 0 : job.exit_code(), ":", signal)},
      {"restartcnt",
       absl::StrCat(std::max(
           job.attempts_size() - (job.state() == v1::JOB_STATE_QUEUED ? 0 : 1),
           0))},
      {"requeue", spec.no_requeue() ? "0" : "1"},
      {"workdir", spec.in_place_directory()},
      {"dependency", job.reason_code() == v1::REASON_WAITING_FOR_DEPENDENCY
                         ? absl::StrJoin(awaited, ",")
                         : "(null)"},
      {"command",
       absl::StrJoin(spec.command().begin() +
                         (is_batch ? std::min(2, spec.command_size()) : 0),
                     spec.command().end(), " ")}};
  if (row["command"].empty()) row["command"] = "(null)";
  for (const auto& [name, variable] :
       {std::pair("stdout", "output"), {"stderr", "error"}}) {
    row[name] =
        !is_batch
            ? ""
            : (Path(spec.in_place_directory()) /
               FillPattern(Recorded(spec, variable), {{'j', id},
                                                      {'A', parent},
                                                      {'a', index},
                                                      {'x', job.name()},
                                                      {'u', job.owner()}}))
                  .native();
  }
  AddTimes(job, row);
  AddResources(job, row);
  return row;
}

std::string RangesOf(std::span<const v1::Job> elements) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < elements.size(); first = ++last) {
    while (last + 1 < elements.size() &&
           elements[last + 1].array_index() == elements[last].array_index() + 1)
      ++last;
    ranges.push_back(absl::StrCat(
        elements[first].array_index(),
        last > first ? absl::StrCat("-", elements[last].array_index()) : ""));
  }
  const std::string& array = elements.front().spec().array();
  return absl::StrJoin(ranges, ",") +
         array.substr(std::min(array.find('%'), array.size()));
}

}  // namespace

absl::StatusOr<std::vector<v1::Job>> FindJobs(const cli::Client& client,
                                              const std::string& list) {
  std::vector<v1::Job> jobs;
  if (list.empty()) {
    ASSIGN_OR_RETURN(jobs, ListUnfinished(client));
  }
  for (const std::string& item : SplitJobList(list)) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                     ResolveJobIds(client, item.substr(0, item.find('.'))));
    for (const int64_t id : ids) {
      ASSIGN_OR_RETURN(jobs.emplace_back(), client.GetJob(id));
    }
  }
  return WithElements(client, std::move(jobs));
}

absl::StatusOr<std::vector<v1::Job>> WithElements(const cli::Client& client,
                                                  std::vector<v1::Job> jobs) {
  std::map<int64_t, v1::Job> by_id;
  for (v1::Job& job : jobs) {
    if (!job.has_elements()) {
      by_id[job.id()] = std::move(job);
      continue;
    }
    v1::ListJobsRequest request;
    request.set_array(job.id());
    ASSIGN_OR_RETURN(std::vector<v1::Job> elements,
                     client.ListJobs(request, 0));
    for (v1::Job& element : elements) by_id[element.id()] = std::move(element);
  }
  jobs.clear();
  for (auto& [id, job] : by_id) jobs.push_back(std::move(job));
  return jobs;
}

absl::Status FilterJobs(const Flags& flags, std::vector<v1::Job>& jobs) {
  std::vector<std::string> states;
  for (const std::string& given : flags.List("states")) {
    const std::string state = absl::AsciiStrToUpper(given);
    const size_t before = states.size();
    for (const auto& [name, compact] : ShortStates()) {
      if (state == name || state == compact || state == "ALL")
        states.push_back(name);
    }
    if (states.size() == before)
      return Refusal("Invalid job state specified: ", Printable(given),
                     "; name one like PENDING or RUNNING");
  }
  std::vector<std::string> users = flags.List("user");
  if (flags.Has("me")) users.push_back(CurrentAccount().name);
  const std::vector<std::string> names = flags.List("name");
  const std::vector<std::string> queues = flags.List("partition");
  ASSIGN_OR_RETURN(const std::vector<std::string> nodes,
                   ExpandHosts(flags.Get("nodelist")));
  const auto rules_out = [](const std::vector<std::string>& wanted,
                            const std::string& value) {
    return !wanted.empty() && std::ranges::count(wanted, value) == 0;
  };
  std::erase_if(jobs, [&](const v1::Job& job) {
    return rules_out(states, SlurmState(job)) ||
           rules_out(users, job.owner()) || rules_out(names, job.name()) ||
           rules_out(flags.List("account"), Recorded(job.spec(), "account")) ||
           rules_out(queues, job.spec().queue()) ||
           (!nodes.empty() &&
            std::ranges::all_of(NodesHeldBy(job), [&](const std::string& node) {
              return rules_out(nodes, node);
            }));
  });
  return absl::OkStatus();
}

std::vector<Row> RowsOf(std::span<const v1::Job> jobs, bool gathers) {
  std::vector<Row> rows;
  while (!jobs.empty()) {
    const v1::Job& first = jobs.front();
    Row& row = rows.emplace_back(RowOf(first));
    const auto end = std::ranges::find_if_not(jobs, [&](const v1::Job& job) {
      return gathers && job.has_array_id() &&
             job.array_id() == first.array_id() &&
             job.state() == v1::JOB_STATE_QUEUED && job.attempts().empty();
    });
    if (end != jobs.begin()) {
      row["arraytaskid"] = RangesOf({jobs.begin(), end});
      row["jobid"] =
          absl::StrCat(first.array_id(), "_[", row["arraytaskid"], "]");
      row["jobidraw"] = row["arrayjobid"];
    }
    jobs = jobs.subspan(std::max<size_t>(end - jobs.begin(), 1));
  }
  return rows;
}

}  // namespace muster::slurm
