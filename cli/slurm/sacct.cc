#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/job_rows.h"
#include "cli/slurm/values.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::slurm {
namespace {

constexpr char kSacctFlags[] =
    "j,jobs= u,user= A,account= a,allusers name= s,state= r,partition= "
    "N,nodelist= "
    "S,starttime= E,endtime= X,allocations n,noheader "
    "o,format= b,brief p,parsable P,parsable2 delimiter= D,duplicates "
    "noconvert h,help V,version";

constexpr auto kSacctFields =
    std::to_array<Field>({{0, "jobid", "JobID", 12},
                          {0, "jobidraw", "JobIDRaw", 12},
                          {0, "jobname", "JobName", -10},
                          {0, "user", "User", -9},
                          {0, "partition", "Partition", -10},
                          {0, "account", "Account", -10},
                          {0, "qos", "QOS", -10},
                          {0, "alloccpus", "AllocCPUS", -10},
                          {0, "ncpus", "NCPUS", -10},
                          {0, "nnodes", "NNodes", -8},
                          {0, "ntasks", "NTasks", -8},
                          {0, "state", "State", -10},
                          {0, "reason", "Reason", -22},
                          {0, "exitcode", "ExitCode", -8},
                          {0, "elapsed", "Elapsed", -10},
                          {0, "elapsedraw", "ElapsedRaw", -10},
                          {0, "timelimit", "Timelimit", -10},
                          {0, "submit", "Submit", -19},
                          {0, "start", "Start", -19},
                          {0, "end", "End", -19},
                          {0, "nodelist", "NodeList", -15},
                          {0, "reqmem", "ReqMem", -10},
                          {0, "maxrss", "MaxRSS", -10},
                          {0, "totalcpu", "TotalCPU", -10},
                          {0, "alloctres", "AllocTRES", -10},
                          {0, "reqtres", "ReqTRES", -10},
                          {0, "workdir", "WorkDir", -20}});

Row AccountOf(const v1::Job& job) {
  Row row = RowsOf({&job, 1}, /*gathers=*/false).front();
  for (const auto& [name, source] : {std::pair("jobname", "name"),
                                     {"user", "username"},
                                     {"alloccpus", "numcpus"},
                                     {"ncpus", "numcpus"},
                                     {"nnodes", "numnodes"},
                                     {"ntasks", "numtasks"},
                                     {"timelimit", "longlimit"},
                                     {"submit", "submittime"},
                                     {"start", "starttime"},
                                     {"reqmem", "minmemory"},
                                     {"alloctres", "tres"},
                                     {"reqtres", "tres"}})
    row[name] = row[source] == "N/A" ? "Unknown" : row[source];
  row["end"] = job.has_end_time() ? row["endtime"] : "Unknown";
  for (const char* name : {"account", "qos"})
    row[name] = Recorded(job.spec(), name);
  if (row["nodelist"].empty()) row["nodelist"] = "None assigned";
  if (row["state"] == "COMPLETING") row["state"] = "RUNNING";
  if (job.attempts().empty()) return row;
  int64_t peak = 0;
  double cpu_seconds = 0;
  for (const v1::Task& task : job.attempts().rbegin()->tasks()) {
    peak = std::max(peak, task.usage().peak_memory_bytes());
    cpu_seconds += task.usage().cpu_seconds();
  }
  row["maxrss"] = peak > 0 ? absl::StrCat(peak / kKiB, "K") : "";
  row["totalcpu"] = LongTime(absl::Seconds(cpu_seconds));
  return row;
}

absl::StatusOr<std::vector<v1::Job>> JobsToAccountFor(const cli::Client& client,
                                                      const Flags& flags) {
  std::vector<v1::Job> jobs;
  for (const std::string& item : SplitJobList(flags.Get("jobs"))) {
    absl::StatusOr<std::vector<v1::Job>> found = FindJobs(client, item);
    if (absl::IsNotFound(found.status())) continue;
    RETURN_IF_ERROR(found.status());
    std::ranges::move(*found, std::back_inserter(jobs));
  }
  if (flags.Has("jobs")) return jobs;
  ASSIGN_OR_RETURN(const absl::Time start,
                   ParseMoment(flags.Get("starttime", "today"), absl::Now(),
                               absl::LocalTimeZone()));
  ASSIGN_OR_RETURN(const absl::Time end,
                   ParseMoment(flags.Get("endtime", "now+1day"), absl::Now(),
                               absl::LocalTimeZone()));
  ASSIGN_OR_RETURN(jobs, client.ListJobs({}, 0));
  std::erase_if(jobs, [&](const v1::Job& job) {
    return FromMessage(job.submit_time()) > end ||
           (job.has_end_time() && FromMessage(job.end_time()) < start);
  });
  return WithElements(client, std::move(jobs));
}

// With a + where it was cut.
std::string RenderAccount(const Columns& columns, Row row) {
  for (const Column& column : columns) {
    if (column.field == nullptr || column.width == 0) continue;
    if (std::string& value = row[column.field->name];
        std::ssize(value) > column.width)
      value[column.width - 1] = '+';
  }
  return RenderRow(columns, row);
}

}  // namespace

absl::StatusOr<int> Sacct(Words words) {
  ASSIGN_OR_RETURN(Flags flags, ReadFlags(kSacctFlags, std::move(words),
                                          Operands::kAnywhere));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "sacct [OPTIONS]",
                      "--" + absl::StrJoin(NamesInTable(kSacctFlags), " --"));
  flags.values["states"] = flags.Get("state");
  const char* const usual =
      flags.Has("brief")
          ? "jobid,state,exitcode"
          : "jobid,jobname,partition,account,alloccpus,state,exitcode";
  ASSIGN_OR_RETURN(Columns columns,
                   ColumnsOfNames(flags.Get("format", usual), kSacctFields));
  const bool parsable = flags.Has("parsable") || flags.Has("parsable2");
  Row rule;
  for (Column& column : columns) {
    if (&column != columns.data())
      column.before = parsable ? flags.Get("delimiter", "|") : " ";
    if (parsable) column.width = 0;
    if (column.field != nullptr)
      rule[column.field->name] = std::string(column.width, '-');
  }
  if (flags.Has("parsable2")) columns.pop_back();

  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs, JobsToAccountFor(client, flags));
  RETURN_IF_ERROR(FilterJobs(flags, jobs));
  std::string text;
  if (!flags.Has("noheader"))
    text = RenderRow(columns, HeadingsOf(kSacctFields)) +
           (parsable ? "" : RenderRow(columns, rule));
  for (const v1::Job& job : jobs)
    text += RenderAccount(columns, AccountOf(job));
  return Answer(text);
}

}  // namespace muster::slurm
