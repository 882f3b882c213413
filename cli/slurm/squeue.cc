#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/job_rows.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr char kSqueueFlags[] =
    "j,jobs? u,user= users= me A,account= n,name= t,states= state= "
    "p,partition= "
    "w,nodelist= h,noheader o,format= O,Format= l,long r,array "
    "S,sort= start a,all i,iterate= help V,version";

constexpr auto kSqueueFields =
    std::to_array<Field>({{'A', "jobid", "JOBID"},
                          {'i', "jobarrayid", "JOBID"},
                          {'F', "arrayjobid", "ARRAY_JOB_ID"},
                          {'K', "arraytaskid", "ARRAY_TASK_ID"},
                          {'j', "name", "NAME"},
                          {'u', "username", "USER"},
                          {'P', "partition", "PARTITION"},
                          {'a', "account", "ACCOUNT"},
                          {'q', "qos", "QOS"},
                          {'k', "comment", "COMMENT"},
                          {'T', "state", "STATE"},
                          {'t', "statecompact", "ST"},
                          {'r', "reason", "REASON"},
                          {'R', "reasonlist", "NODELIST(REASON)"},
                          {'N', "nodelist", "NODELIST"},
                          {'B', "batchhost", "EXEC_HOST"},
                          {'D', "numnodes", "NODES"},
                          {'C', "numcpus", "CPUS"},
                          {'c', "mincpus", "MIN_CPUS"},
                          {'m', "minmemory", "MIN_MEMORY"},
                          {'b', "gres", "TRES_PER_NODE"},
                          {'M', "timeused", "TIME"},
                          {'l', "timelimit", "TIME_LIMIT"},
                          {'L', "timeleft", "TIME_LEFT"},
                          {'V', "submittime", "SUBMIT_TIME"},
                          {'S', "starttime", "START_TIME"},
                          {'e', "endtime", "END_TIME"},
                          {'Q', "priority", "PRIORITY"},
                          {'E', "dependency", "DEPENDENCY"},
                          {'o', "command", "COMMAND"},
                          {'Z', "workdir", "WORK_DIR"},
                          {0, "numtasks", "TASKS"},
                          {0, "tres-per-node", "TRES_PER_NODE"},
                          {0, "tres-alloc", "TRES_ALLOC"},
                          {0, "restartcnt", "RESTART_COUNT"},
                          {0, "stdout", "STDOUT"},
                          {0, "stderr", "STDERR"}});

absl::StatusOr<Columns> SqueueColumns(const Flags& flags) {
  if (flags.Has("Format"))
    return ColumnsOfNames(flags.Get("Format"), kSqueueFields);
  std::string format = GetEnv("SQUEUE_FORMAT");
  if (format.empty()) format = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
  if (flags.Has("long"))
    format = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
  if (flags.Has("start")) format = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %R";
  return ColumnsOfFormat(flags.Get("format", format), kSqueueFields);
}

absl::StatusOr<std::string> RenderQueue(const cli::Client& client,
                                        const Flags& flags,
                                        const Columns& columns) {
  const std::string list =
      flags.Get("jobs") + absl::StrJoin(flags.operands, ",");
  std::vector<v1::Job> jobs;
  // Of several, Slurm passes over those that it does not know.
  for (const std::string& item :
       list.empty() ? Words{""} : SplitJobList(list)) {
    absl::StatusOr<std::vector<v1::Job>> found = FindJobs(client, item);
    if (absl::IsNotFound(found.status()) && item != list) continue;
    RETURN_IF_ERROR(found.status());
    std::ranges::move(*found, std::back_inserter(jobs));
  }
  if (!flags.Has("states"))
    std::erase_if(jobs, [](const v1::Job& job) { return job.has_end_time(); });
  RETURN_IF_ERROR(FilterJobs(flags, jobs));
  std::vector<Row> rows = RowsOf(jobs, /*gathers=*/!flags.Has("array"));
  for (Row& row : rows) {
    row["jobarrayid"] = std::exchange(row["jobid"], row["jobidraw"]);
    row.insert({{"tres-per-node", row["gres"]}, {"tres-alloc", row["tres"]}});
  }
  SortRows(flags.Get("sort", "P,t"), kSqueueFields, rows);
  std::string text;
  if (flags.Has("long") && !flags.Has("noheader"))
    text = absl::FormatTime("%a %b %d %H:%M:%S %Y\n", absl::Now(),
                            absl::LocalTimeZone());
  if (!flags.Has("noheader"))
    text += RenderRow(columns, HeadingsOf(kSqueueFields));
  for (const Row& row : rows) text += RenderRow(columns, row);
  return text;
}

}  // namespace

absl::StatusOr<int> Squeue(Words words) {
  ASSIGN_OR_RETURN(Flags flags, ReadFlags(kSqueueFlags, std::move(words),
                                          Operands::kAnywhere));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "squeue [OPTIONS]",
                      "--" + absl::StrJoin(NamesInTable(kSqueueFlags), " --"));
  if (flags.Has("users")) flags.values["user"] = flags.Get("users");
  if (flags.Has("state")) flags.values["states"] = flags.Get("state");
  if (flags.Has("start")) flags.values.emplace("states", "PENDING");
  ASSIGN_OR_RETURN(const Columns columns, SqueueColumns(flags));
  ASSIGN_OR_RETURN(const int interval, flags.Count("iterate"));
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  while (true) {
    ASSIGN_OR_RETURN(const std::string text,
                     RenderQueue(client, flags, columns));
    if (interval == 0) return Answer(text);
    RETURN_IF_ERROR(cli::Print(text + "\n"));
    absl::SleepFor(absl::Seconds(interval));
  }
}

}  // namespace muster::slurm
