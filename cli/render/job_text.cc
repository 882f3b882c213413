#include "cli/render/job_text.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/table.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

using Gpus = google::protobuf::RepeatedPtrField<v1::Gpu>;

Colour StateColour(v1::JobState state) {
  switch (state) {
    case v1::JOB_STATE_QUEUED:
      return Colour::kYellow;
    case v1::JOB_STATE_SUCCEEDED:
      return Colour::kGreen;
    case v1::JOB_STATE_FAILED:
      return Colour::kRed;
    case v1::JOB_STATE_CANCELLED:
      return Colour::kNone;
    default:
      return Colour::kCyan;
  }
}

bool AnyFake(const Gpus& gpus) {
  return std::ranges::any_of(gpus, &v1::Gpu::fake);
}

// "2 x NVIDIA H100"
std::string Models(const Gpus& gpus) {
  std::map<std::string, int> counts;
  for (const v1::Gpu& gpu : gpus) ++counts[gpu.model()];
  return absl::StrJoin(counts, ", ", [&](std::string* out, const auto& entry) {
    absl::StrAppend(out,
                    counts.size() > 1 ? absl::StrCat(entry.second, " x ") : "",
                    entry.first);
  });
}

std::string RenderLastLines(const v1::ExplainJobResponse& explanation) {
  std::string text =
      absl::StrCat("\nThe last lines of rank ", explanation.rank(), " on ",
                   explanation.node(), " (all of them: muster logs ",
                   explanation.id(), " --rank ", explanation.rank(),
                   explanation.history().size() > 1 ||
                           explanation.state() < v1::JOB_STATE_SUCCEEDED
                       ? absl::StrCat(" --attempt ", explanation.attempt())
                       : "",
                   "):\n");
  for (const std::string_view line :
       absl::StrSplit(explanation.last_lines(), '\n', absl::SkipEmpty()))
    absl::StrAppend(&text, "  ", Printable(line), "\n");
  return text;
}

std::string OrDash(const std::string& text) {
  return text.empty() ? "-" : text;
}

Cell NodeStateCell(v1::NodeState state) {
  const bool by_choice =
      state == v1::NODE_STATE_DRAINING || state == v1::NODE_STATE_DRAINED;
  const Colour closed = by_choice ? Colour::kYellow : Colour::kRed;
  return {StateName(state),
          state == v1::NODE_STATE_READY ? Colour::kGreen : closed};
}

// For an elastic job, "4 of 2-8".
std::string GpusInList(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  if (spec.max_gpus() == 0) return absl::StrCat(spec.gpus());
  const std::string range = absl::StrCat(spec.gpus(), "-", spec.max_gpus());
  if (job.attempts().empty() || job.attempts().rbegin()->has_end_time())
    return range;
  return absl::StrCat(GpusOf(*job.attempts().rbegin()), " of ", range);
}

std::string ReasonInList(const v1::Job& job) {
  if (job.has_elements() && job.state() == v1::JOB_STATE_RUNNING)
    return CountElements(job.elements()) + (job.held() ? "; held" : "");
  return job.state() == v1::JOB_STATE_SUCCEEDED ? "" : job.reason();
}

}  // namespace

std::string StateName(v1::JobState state) {
  return std::string(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
}

std::string StateName(v1::NodeState state) {
  return std::string(
      absl::StripPrefix(v1::NodeState_Name(state), "NODE_STATE_"));
}

Cell StateCell(v1::JobState state) {
  return {StateName(state), StateColour(state)};
}

int GpusOf(const v1::Attempt& attempt) {
  int gpus = 0;
  for (const v1::Task& task : attempt.tasks()) gpus += task.gpus_size();
  return gpus;
}

std::string NameWithIndex(const v1::Job& job) {
  if (job.has_array_index())
    return absl::StrCat(job.name(), "[", job.array_index(), "]");
  const std::string& indices = job.spec().array();
  return job.has_elements()
             ? absl::StrCat(job.name(), "[",
                            indices.size() > 24 ? "..." : indices, "]")
             : job.name();
}

std::string CountElements(const v1::ArrayProgress& elements) {
  std::vector<std::string> parts;
  for (const auto& [count, state] :
       {std::pair(elements.succeeded(), "succeeded"),
        {elements.failed(), "failed"},
        {elements.stopped_early(), "stopped early"},
        {elements.cancelled() - elements.stopped_early(), "cancelled"},
        {elements.running(), "running"},
        {elements.waiting(), "waiting"}}) {
    if (count > 0) parts.push_back(absl::StrCat(count, " ", state));
  }
  return absl::StrJoin(parts, ", ");
}

std::optional<absl::Duration> RunTimeOf(const v1::Job& job, absl::Time now) {
  if (job.attempts().empty() || !job.attempts().rbegin()->has_start_time())
    return std::nullopt;
  const v1::Attempt& last = *job.attempts().rbegin();
  return (last.has_end_time() ? FromMessage(last.end_time()) : now) -
         FromMessage(last.start_time());
}

std::string RunTime(const v1::Job& job, absl::Time now) {
  const std::optional<absl::Duration> time = RunTimeOf(job, now);
  return time ? RoundedDuration(*time) : "";
}

std::string DescribeTask(const v1::Task& task) {
  std::string text = task.node() + ": ";
  if (task.gpu_share() < 1 && !task.gpus().empty()) {
    absl::StrAppend(&text, task.gpu_share(), " of a ",
                    AnyFake(task.gpus()) ? "fake" : Models(task.gpus()),
                    " GPU (accounted, not enforced), ");
  } else if (AnyFake(task.gpus())) {
    absl::StrAppend(&text, Count(task.gpus_size(), "fake GPU"), ", ");
  } else if (!task.gpus().empty()) {
    absl::StrAppend(&text, Count(task.gpus_size(), "GPU"), " (",
                    Models(task.gpus()), "), ");
  }
  text += FormatCpus(std::llround(task.cpus() * 1000));
  if (task.memory_bytes() > 0)
    absl::StrAppend(&text, ", ", FormatSize(task.memory_bytes()));
  if (task.processes() > 1)
    absl::StrAppend(&text, ", ", Count(task.processes(), "process"));
  return text;
}

std::string DescribeEnding(const v1::Job& job) {
  const std::string time = RunTime(job, absl::Now());
  return absl::StrCat(
      "Job ", job.id(), " ", StateName(job.state()),
      time.empty() ? "" : " after ", time,
      job.attempts_size() > 1
          ? absl::StrCat(" in attempt ", job.attempts_size())
          : "",
      job.state() == v1::JOB_STATE_SUCCEEDED && !job.spec().has_sweep()
          ? ""
          : ": " + job.reason(),
      ".");
}

void JobTable::Add(const v1::Job& job, absl::Time now) {
  std::vector<std::string> nodes;
  bool fake = false;
  if (!job.attempts().empty()) {
    for (const v1::Task& task : job.attempts().rbegin()->tasks()) {
      nodes.push_back(task.node());
      fake |= AnyFake(task.gpus());
    }
  }
  rows_.push_back(
      {absl::StrCat(job.id()), NameWithIndex(job), job.spec().queue(),
       StateCell(job.state()),
       absl::StrCat(GpusInList(job), fake ? " (fake)" : ""),
       OrDash(ListSome(nodes, 2)), OrDash(RunTime(job, now)),
       RoundedDuration(now - FromMessage(job.submit_time())) + " ago",
       absl::StrJoin(job.spec().tags(), ","), ReasonInList(job)});
  has_tags_ |= !job.spec().tags().empty();
  names_queues_ |= job.spec().queue() != kDefaultQueue;
}

std::string JobTable::Render() && {
  for (std::vector<Cell>& row : rows_) {
    if (!has_tags_) row.erase(row.end() - 2);
    if (!names_queues_) row.erase(row.begin() + 2);
  }
  return RenderTable(rows_);
}

std::string RenderExplanation(const v1::ExplainJobResponse& explanation) {
  const v1::JobState state = explanation.state();
  std::string text = absl::StrCat(
      "Job ", explanation.id(), state >= v1::JOB_STATE_SUCCEEDED ? " " : " is ",
      Paint(StateName(state), StateColour(state)), ": ",
      Printable(absl::StripSuffix(explanation.summary(), ".")), ".\n");
  for (const std::string& detail : explanation.details())
    absl::StrAppend(&text, Printable(detail), "\n");
  if (!explanation.history().empty()) text += "\n";
  for (const std::string& story : explanation.history())
    absl::StrAppend(&text, Printable(story), "\n");
  if (!explanation.last_lines().empty()) text += RenderLastLines(explanation);
  if (!explanation.remedy().empty())
    absl::StrAppend(&text, "\nWhat may help:\n  ",
                    Printable(explanation.remedy()), "\n");
  return text;
}

std::string RenderNodes(std::span<const v1::Node> nodes) {
  Table table = {{"NAME", "STATE", "FREE GPUS", "GPU MODEL", "FREE CPUS",
                  "FREE MEMORY", "JOBS"}};
  const bool any_labels = std::ranges::any_of(
      nodes, [](const v1::Node& node) { return !node.labels().empty(); });
  if (any_labels) table.front().emplace_back("LABELS");
  std::string notes;
  for (const v1::Node& node : nodes) {
    std::vector<std::string> jobs;
    for (const int64_t job : node.jobs()) jobs.push_back(absl::StrCat(job));
    table.push_back({node.name(), NodeStateCell(node.state()),
                     absl::StrCat(node.free_gpus(), "/", node.gpus_size()),
                     OrDash(Models(node.gpus())),
                     absl::StrCat(node.free_cpus(), "/", node.cpus()),
                     absl::StrCat(FormatSize(node.free_memory_bytes()), "/",
                                  FormatSize(node.memory_bytes())),
                     OrDash(ListSome(jobs, 8))});
    if (any_labels)
      table.back().emplace_back(
          OrDash(FormatLabels({node.labels().begin(), node.labels().end()})));
    if (!node.reason().empty())
      absl::StrAppend(&notes, node.name(), ": ", Printable(node.reason()),
                      ".\n");
    for (const v1::BlockedGpu& gpu : node.blocked_gpus())
      absl::StrAppend(&notes, node.name(), ": GPU ", gpu.index(), " ",
                      Printable(gpu.reason()), ".\n");
  }
  return absl::StrCat(RenderTable(table), notes.empty() ? "" : "\n", notes);
}

}  // namespace muster::cli
