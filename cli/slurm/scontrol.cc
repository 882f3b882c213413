#include <algorithm>
#include <csignal>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/job_rows.h"
#include "cli/slurm/node_rows.h"
#include "cli/slurm/values.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::slurm {
namespace {

constexpr char kScontrolUsage[] =
    "scontrol show job|node|partition|hostnames|hostlist [NAME]\n"
    "       scontrol hold|release|requeue|requeuehold ID...\n"
    "       scontrol update JobId=ID "
    "TimeLimit=|StartTime=|JobName=|Partition=|Priority=...\n"
    "       scontrol update NodeName=NAME State=DRAIN|RESUME [Reason=TEXT]\n"
    "       scontrol ping";

// "Key=field" pairs, in lines.
std::string RenderRecord(std::string_view layout, const Row& row,
                         bool one_line) {
  std::vector<std::string> lines;
  for (const std::string_view line : absl::StrSplit(layout, '\n')) {
    std::vector<std::string> pairs;
    for (const std::string_view pair : absl::StrSplit(line, ' ')) {
      const size_t value_at = pair.find('=') + 1;
      if (const auto found = row.find(pair.substr(value_at));
          found != row.end())
        pairs.push_back(absl::StrCat(
            pair.substr(0, value_at),
            found->second.empty() ? "(null)" : Printable(found->second)));
    }
    lines.push_back(absl::StrJoin(pairs, " "));
  }
  return absl::StrJoin(lines, one_line ? " " : "\n   ") +
         (one_line ? "\n" : "\n\n");
}

absl::StatusOr<std::string> ShowJobs(const cli::Client& client,
                                     const std::string& list, bool one_line) {
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, FindJobs(client, list));
  std::string text = jobs.empty() ? "No jobs in the system\n" : "";
  for (Row& row : RowsOf(jobs, /*gathers=*/true)) {
    if (row["arraytaskid"] == "N/A")
      std::erase_if(row, [](const auto& entry) {
        return entry.first.starts_with("array");
      });
    text += RenderRecord(
        "JobId=jobidraw ArrayJobId=arrayjobid ArrayTaskId=arraytaskid "
        "JobName=name\nUserId=username\nPriority=priority Account=account "
        "QOS=qos\n"
        "JobState=state Reason=reason Dependency=dependency\nRequeue=requeue "
        "Restarts=restartcnt ExitCode=exitcode\n"
        "RunTime=elapsed "
        "TimeLimit=longlimit\nSubmitTime=submittime\nStartTime=starttime "
        "EndTime=endtime\nPartition=partition\n"
        "NodeList=nodelist\nBatchHost=batchhost\nNumNodes=numnodes "
        "NumCPUs=numcpus NumTasks=numtasks CPUs/Task=cpuspertask\nTRES=tres\n"
        "MinCPUsNode=mincpus "
        "MinMemoryNode=minmemory\nCommand=command\nWorkDir=workdir\nStdErr="
        "stderr\nStdOut=stdout\nTresPerNode=gres",
        row, one_line);
  }
  return text;
}

absl::StatusOr<std::string> ShowNodes(const cli::Client& client,
                                      const std::string& list, bool one_line) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHosts(list));
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  std::string text;
  for (const v1::Node& node : nodes) {
    if (!names.empty() && std::ranges::count(names, node.name()) == 0) continue;
    Row row = RowOfNode(node);
    absl::AsciiStrToUpper(&row["statelong"]);
    text += RenderRecord(
        "NodeName=nodelist\nCPUAlloc=usedcpus "
        "CPUTot=cpus\nAvailableFeatures=features\nGres=gres\nNodeAddr=nodeaddr "
        "NodeHostName=nodehost\n"
        "RealMemory=memory AllocMem=allocmem\nState=statelong\nReason=reason",
        row, one_line);
  }
  if (text.empty() && !names.empty())
    return absl::NotFoundError(
        absl::StrCat("Node ", Printable(list), " not found"));
  return text;
}

absl::StatusOr<std::string> ShowPartitions(const cli::Client& client,
                                           const std::string& name,
                                           bool one_line) {
  ASSIGN_OR_RETURN(const std::vector<v1::Queue> queues, client.ListQueues());
  std::string text;
  for (const v1::Queue& queue : queues) {
    if (!name.empty() && name != queue.name()) continue;
    text += RenderRecord(
        "PartitionName=name\nDefaultTime=default MaxTime=most\nState=state "
        "TotalNodes=nodes",
        {{"name", queue.name()},
         {"state", "UP"},
         {"nodes", absl::StrCat(queue.nodes())},
         {"default", queue.has_default_time_limit()
                         ? LongTime(FromMessage(queue.default_time_limit()))
                         : "NONE"},
         {"most", queue.has_max_time_limit()
                      ? LongTime(FromMessage(queue.max_time_limit()))
                      : "UNLIMITED"}},
        one_line);
  }
  if (text.empty())
    return absl::NotFoundError(
        absl::StrCat("Partition ", Printable(name), " not found"));
  return text;
}

absl::StatusOr<std::string> Show(const Words& words, bool one_line) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(
      words.empty() ? "" : words.front(), absl::MaxSplits('=', 1));
  const std::string entity = absl::AsciiStrToLower(parts.first);
  const std::string name = words.size() > 1 ? words[1] : parts.second;
  if (entity.starts_with("host")) {
    ASSIGN_OR_RETURN(
        std::vector<std::string> hosts,
        ExpandHosts(name.empty() ? GetEnv("SLURM_JOB_NODELIST") : name));
    if (hosts.empty()) return Refusal("host list is empty");
    if (entity == "hostlistsorted")
      std::ranges::sort(hosts, {}, [](const std::string& host) {
        return std::tuple(
            host.substr(0, host.find_last_not_of("0123456789") + 1),
            host.size(), host);
      });
    return (entity.starts_with("hostlist") ? CompressHosts(hosts)
                                           : absl::StrJoin(hosts, "\n")) +
           "\n";
  }
  for (const auto& [start, show] : {std::pair("job", &ShowJobs),
                                    {"node", &ShowNodes},
                                    {"part", &ShowPartitions}}) {
    if (!entity.starts_with(start)) continue;
    ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
    return show(client, name, one_line);
  }
  return Refusal("Muster cannot show '", Printable(entity),
                 "'; it has job, node, partition, hostnames and hostlist");
}

absl::Status ControlJob(const cli::Client& client, const std::string& verb,
                        int64_t id) {
  if (verb == "release") return client.Release(id).status();
  if (!verb.starts_with("requeue"))
    return client.Hold(id, /*stop=*/false).status();
  ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
  if (job.has_end_time())
    return Refusal("job ", id,
                   " has ended, and ids are never used again; run it anew with "
                   "`muster rerun ",
                   id, "`");
  if (job.spec().no_requeue())
    return Refusal("Requested operation is presently disabled for job ", id,
                   ", which has --no-requeue");
  // A job that requeues itself may be stopped before the reply comes.
  std::signal(SIGTERM, SIG_IGN);
  return verb == "requeuehold" ? client.Hold(id, /*stop=*/true).status()
                               : client.Requeue(job);
}

absl::Status UpdateNode(const cli::Client& client,
                        std::map<std::string, std::string> settings) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ExpandHosts(settings["nodename"]));
  const std::string state = absl::AsciiStrToLower(settings["state"]);
  if (state != "drain" && state != "resume" && state != "undrain")
    return Refusal("State is DRAIN or RESUME; `muster nodes` does the rest");
  for (const std::string& name : names) {
    v1::DrainNodeRequest drain;
    drain.set_name(name);
    drain.set_comment(Printable(settings["reason"]));
    v1::ResumeNodeRequest resume;
    resume.set_name(name);
    RETURN_IF_ERROR(
        (state == "drain" ? client.DrainNode(drain) : client.ResumeNode(resume))
            .status());
  }
  return absl::OkStatus();
}

absl::Status Update(const cli::Client& client, const Words& words) {
  std::map<std::string, std::string> settings;
  for (size_t i = 0; i < words.size(); ++i) {
    std::pair<std::string, std::string> pair =
        absl::StrSplit(words[i], absl::MaxSplits('=', 1));
    if (!absl::StrContains(words[i], '=') && i + 1 < words.size())
      pair.second = words[++i];
    const std::string key = absl::AsciiStrToLower(pair.first);
    settings[key == "job"    ? "jobid"
             : key == "node" ? "nodename"
                             : key] = pair.second;
  }
  if (settings.contains("nodename")) return UpdateNode(client, settings);
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   ResolveJobIds(client, settings["jobid"]));
  settings.erase("jobid");
  v1::UpdateJobRequest request;
  v1::JobSpec& spec = *request.mutable_spec();
  absl::Duration limit;
  int direction = 0;  // TimeLimit=+30 adds to each job's own.
  for (const auto& [key, value] : settings) {
    if (key == "timelimit") {
      std::string_view length = value;
      if (absl::ConsumePrefix(&length, "+")) direction = 1;
      if (absl::ConsumePrefix(&length, "-")) direction = -1;
      ASSIGN_OR_RETURN(limit, ParseTimeLimit(length));
      if (limit > absl::ZeroDuration())
        *spec.mutable_time_limit() = ToMessage(limit);
      request.mutable_update_mask()->add_paths("time_limit");
    } else if (key == "jobname" || key == "name") {
      spec.set_name(Printable(value));
      request.mutable_update_mask()->add_paths("name");
    } else if (key == "starttime") {
      ASSIGN_OR_RETURN(const absl::Time begin,
                       ParseMoment(value, absl::Now(), absl::LocalTimeZone()));
      *spec.mutable_begin_time() = ToMessage(begin);
      request.mutable_update_mask()->add_paths("begin_time");
    } else if (key == "partition") {
      spec.set_queue(Printable(value));
      request.mutable_update_mask()->add_paths("queue");
    } else if (key == "priority") {
      ASSIGN_OR_RETURN(const int64_t priority,
                       ParseInteger(value, INT32_MIN, INT32_MAX));
      spec.set_priority(static_cast<int>(priority));
      request.mutable_update_mask()->add_paths("priority");
    } else {
      return Refusal(
          "Update of '", Printable(key),
          "' is not supported; Muster has TimeLimit, StartTime, JobName, "
          "Partition and Priority");
    }
  }
  for (const int64_t id : ids) {
    request.set_id(id);
    if (direction != 0) {
      ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
      const absl::Duration old = FromMessage(job.spec().time_limit());
      if (old == absl::ZeroDuration() ||
          old + direction * limit <= absl::ZeroDuration())
        return Refusal("Job ", id,
                       " would have no time limit left to change; give the "
                       "whole new limit");
      *spec.mutable_time_limit() = ToMessage(old + direction * limit);
    }
    RETURN_IF_ERROR(client.Update(request).status());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> Scontrol(Words words) {
  ASSIGN_OR_RETURN(
      const Flags flags,
      ReadFlags("o,oneliner d,details a,all Q,quiet h,help V,version",
                std::move(words), Operands::kAnywhere));
  if (WantsHelp(flags) || flags.operands.empty())
    return AnswerHelp(flags, kScontrolUsage, "--oneliner");
  const std::string verb = absl::AsciiStrToLower(flags.operands.front());
  const Words rest(flags.operands.begin() + 1, flags.operands.end());
  if (verb == "show") {
    ASSIGN_OR_RETURN(const std::string text, Show(rest, flags.Has("oneliner")));
    return Answer(text);
  }
  if (std::ranges::count(Words{"hold", "uhold", "release", "requeue",
                               "requeuehold", "update", "ping"},
                         verb) == 0)
    return Refusal("invalid keyword: ", Printable(verb),
                   "; --help lists those that Muster has");
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  if (verb == "ping") return Answer("Slurmctld(primary) at muster is UP\n");
  if (rest.empty()) return Refusal("too few arguments for keyword: ", verb);
  if (verb == "update") {
    RETURN_IF_ERROR(Update(client, rest));
    return EXIT_SUCCESS;
  }
  for (const std::string& item : SplitJobList(absl::StrJoin(rest, ","))) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                     ResolveJobIds(client, item.substr(item.find('=') + 1)));
    for (const int64_t id : ids) RETURN_IF_ERROR(ControlJob(client, verb, id));
  }
  return EXIT_SUCCESS;
}

}  // namespace muster::slurm
