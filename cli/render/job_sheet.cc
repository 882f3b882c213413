#include "cli/render/job_sheet.h"

#include <cstddef>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/render/cost_text.h"
#include "cli/render/job_text.h"
#include "cli/render/metric_text.h"
#include "cli/render/table.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/params.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/param_json.h"
#include "common/jobs/conditions.h"
#include "common/jobs/option_table.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

constexpr size_t kValuesShown = 20;

std::string LocalTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", FromMessage(time),
                          absl::LocalTimeZone());
}

std::string DescribeSave(const v1::Job& job, const v1::Save& save) {
  return absl::StrCat(FormatSize(save.size_bytes()), " of files from ",
                      save.job() == job.id()
                          ? absl::StrCat("attempt ", save.attempt())
                          : absl::StrCat("job ", save.job()));
}

std::string DescribeCheckpoint(const v1::Job& job,
                               const v1::Checkpoint& checkpoint) {
  return absl::StrCat(checkpoint.name(), " (",
                      FormatSize(checkpoint.size_bytes()),
                      checkpoint.job() == job.id()
                          ? ""
                          : absl::StrCat(", of job ", checkpoint.job()),
                      ")");
}

std::string DescribeDependencies(const v1::JobSpec& spec) {
  std::vector<std::string> parts;
  for (const v1::Dependency& after : spec.after()) {
    parts.push_back(absl::StrCat(
        "job ", after.job(), " ", NamesOf(after.condition()).verb, "s",
        after.condition() == v1::Dependency::CONDITION_EACH
            ? ", element by element"
            : ""));
  }
  return ListSome(parts, 20);
}

std::string DescribeInput(const v1::Input& input) {
  std::string text;
  if (!input.dataset().empty())
    text = absl::StrCat("the data set ", input.dataset(), "@", input.version(),
                        ", ");
  if (!input.node_path().empty())
    return absl::StrCat(text, input.node_path(), " on the nodes");
  if (input.job() != 0)
    return absl::StrCat(
        input.job_path().empty() ? "the outputs" : input.job_path(), " of job ",
        input.job());
  if (!input.bucket_url().empty())
    absl::StrAppend(&text, input.bucket_url(), ", ");
  return absl::StrCat(text, FormatSize(input.size_bytes()), ", digest ",
                      input.digest().substr(0, 12));
}

std::string DescribeGitState(const v1::Provenance& provenance) {
  if (provenance.git_commit().empty()) return "";
  return absl::StrCat(
      provenance.git_commit(), provenance.git_branch().empty() ? "" : " on ",
      provenance.git_branch(),
      provenance.git_dirty() ? ", with uncommitted changes" : "");
}

std::string ListValues(const std::map<std::string, std::string>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& [name, value] : values)
    items.push_back(absl::StrCat(name, "=", value.size() > 80 ? "..." : value));
  return ListSome(items, kValuesShown);
}

// What it ran, and on what.
Table OriginOf(const v1::JobSpec& spec,
               const v1::CompareJobsResponse& reported) {
  Params params(spec.params().begin(), spec.params().end());
  std::vector<std::string> command;
  for (const std::string& word : spec.command())
    command.push_back(FillParams(word, params));
  for (const auto& [name, value] : reported.params())
    params[name] = ParamAsText(value);
  std::map<std::string, std::string> metrics;
  for (const auto& [name, summary] : reported.metrics())
    metrics[name] = FormatMetric(summary.last());
  Table rows = {{"Command", ShellLine(command)},
                {"Parameters", ListValues(params)},
                {"Metrics", ListValues(metrics)},
                {"Folder", spec.in_place_directory()},
                {"Snapshot", spec.code_digest().substr(0, 12)},
                {"Git commit", DescribeGitState(spec.provenance())},
                {"Python", spec.python_environment()}};
  for (const auto& [name, input] : std::map<std::string, v1::Input>(
           spec.inputs().begin(), spec.inputs().end()))
    rows.push_back({"Input", absl::StrCat(name, ": ", DescribeInput(input))});
  return rows;
}

void AddUsage(const v1::Task& task, Table& table) {
  if (!task.has_usage()) return;
  const v1::Usage& usage = task.usage();
  table.push_back(
      {"", absl::StrCat("  used ",
                        RoundedDuration(absl::Seconds(usage.cpu_seconds())),
                        " of CPU time, and up to ",
                        FormatSize(usage.peak_memory_bytes()), " of memory")});
  for (const v1::Usage::RankUsage& rank : usage.ranks())
    table.push_back(
        {"",
         absl::StrCat("    rank ", rank.rank(), ": ",
                      RoundedDuration(absl::Seconds(rank.cpu_seconds())),
                      ", and up to ", FormatSize(rank.peak_memory_bytes()))});
  for (const v1::Usage::GpuUsage& gpu : usage.gpus()) {
    const std::string text = absl::StrFormat(
        "  GPU %d %s %.0f%% of the time, with up to %s%s", gpu.index(),
        gpu.idle() ? "sat idle: it computed for" : "computed for",
        gpu.utilization() * 100, FormatSize(gpu.peak_memory_bytes()),
        gpu.idle() ? "; check that the job uses it, or ask for fewer" : "");
    table.push_back(
        {"", Cell(text, gpu.idle() ? Colour::kYellow : Colour::kNone)});
  }
}

}  // namespace

std::string DescribeBestTrial(const v1::Job& sweep) {
  const std::string& metric = sweep.spec().sweep().metric();
  if (sweep.elements().has_best_id())
    return absl::StrCat("job ", sweep.elements().best_id(), ", with a ",
                        sweep.spec().sweep().by_best() ? "best " : "last ",
                        metric, " of ",
                        FormatMetric(sweep.elements().best_value()));
  return absl::StrCat("none, since no trial has reported a finite '", metric,
                      "' without failing");
}

std::string RenderJob(const v1::Job& job,
                      const v1::CompareJobsResponse& reported, absl::Time now) {
  Table table;
  const auto add = [&](const char* label, const Cell& value) {
    if (!value.text.empty()) table.push_back({label, value});
  };
  const v1::JobSpec& spec = job.spec();
  add("Job", absl::StrCat(job.id()));
  add("Name", job.name());
  add("State", StateCell(job.state()));
  add("Reason", job.reason());
  add("Exit code", job.has_exit_code() ? absl::StrCat(job.exit_code()) : "");
  for (const std::vector<Cell>& row : OriginOf(spec, reported))
    add(row[0].text.c_str(), row[1]);
  add("W&B run", job.wandb_url());
  add("Experiment", job.experiment());
  add("Owner", job.owner());
  add("Queue", spec.queue());
  std::set<std::string> secrets(spec.secrets().begin(), spec.secrets().end());
  secrets.insert(spec.own_secret_names().begin(),
                 spec.own_secret_names().end());
  add("Secrets", absl::StrJoin(secrets, ", "));
  if (job.has_elements()) {
    add(spec.has_sweep() ? "Sweep" : "Array",
        absl::StrCat(spec.array(), ", as the jobs ", job.id() + 1, " to ",
                     job.id() + job.elements().size()));
    add(spec.has_sweep() ? "Trials" : "Elements",
        CountElements(job.elements()));
  }
  if (spec.has_sweep()) {
    add("Goal",
        absl::StrCat(spec.sweep().maximize() ? "maximize " : "minimize ",
                     spec.sweep().metric(), ", by each trial's ",
                     spec.sweep().by_best() ? "best" : "last", " value"));
    add("Best trial", DescribeBestTrial(job));
  }
  add(job.trial() ? "Trial" : "Element",
      job.has_array_id()
          ? absl::StrCat(job.array_index(),
                         job.trial() ? " of the sweep " : " of the array ",
                         job.array_id())
          : "");
  add("Schedule",
      spec.scheduled_by() == 0
          ? ""
          : absl::StrCat("job ", spec.scheduled_by(), " submitted it"));
  add("Latest job", job.schedule().last_job() == 0
                        ? ""
                        : absl::StrCat(job.schedule().last_job()));
  add("Skipped", job.schedule().skipped());
  add("After", DescribeDependencies(spec));
  add("Held", job.held() && !job.has_end_time()
                  ? absl::StrCat("until `muster release ", job.id(), "`")
                  : "");
  add("Not before", spec.has_begin_time() ? LocalTime(spec.begin_time()) : "");
  // These have rows of their own, or show in the attempts.
  std::set<std::string_view> shown = {"name",  "experiment", "queue",
                                      "array", "begin",      "env",
                                      "param", "secret",     "hold"};
  if (!job.attempts().empty())
    shown.insert({"gpus", "nodes", "ddp", "procs_per_node", "cpus", "memory"});
  if (spec.max_gpus() > 0) shown.erase("gpus");
  for (const OptionField& option : OptionFields()) {
    if (shown.contains(option.name)) continue;
    const std::string typed = absl::StrJoin(TypedValues(option, spec), ", ");
    if (typed == option.about->default_value()) continue;
    add(option.about->label().c_str(),
        !typed.empty() && option.about->value_name().empty() ? "yes" : typed);
  }
  add("Conda", spec.conda_file());
  add("Cost", DescribeCost(job));
  add("Submitted", LocalTime(job.submit_time()));
  add("Ended", job.has_end_time() ? LocalTime(job.end_time()) : "");
  add(job.attempts_size() > 1 ? "Last run time" : "Run time",
      RunTime(job, now));
  for (const v1::Attempt& attempt : job.attempts()) {
    table.push_back({absl::StrCat("Attempt ", attempt.number()),
                     absl::StrCat("placed ", LocalTime(attempt.place_time()),
                                  spec.max_gpus() > 0
                                      ? " on " + Count(GpusOf(attempt), "GPU")
                                      : "")});
    for (const v1::Task& task : attempt.tasks()) {
      add("", DescribeTask(task));
      if (!task.image_digest().empty())
        add("", "  image " + task.image_digest());
      AddUsage(task, table);
      for (const std::string& note : task.notes()) {
        if (note != kWandbNote + job.wandb_url()) add("", "  " + note);
      }
    }
    if (attempt.has_restored())
      add("", "started with " + DescribeSave(job, attempt.restored()));
    if (attempt.has_resumed_from())
      add("",
          "resumed from " + DescribeCheckpoint(job, attempt.resumed_from()));
    if (attempt.has_end_time())
      add("", absl::StrCat("ended ", LocalTime(attempt.end_time()), ": ",
                           attempt.reason()));
    if (attempt.incomplete())
      add("", "its last logs and outputs may be missing");
  }
  if (job.has_save())
    add("Saved", absl::StrCat(DescribeSave(job, job.save()), ", stored ",
                              LocalTime(job.save().store_time())));
  for (const v1::Checkpoint& checkpoint : job.checkpoints())
    add("Checkpoint",
        absl::StrCat(DescribeCheckpoint(job, checkpoint), ", stored ",
                     LocalTime(checkpoint.store_time())));
  return RenderTable(table);
}

}  // namespace muster::cli
