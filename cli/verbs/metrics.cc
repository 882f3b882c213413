#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/json.h"
#include "cli/render/metric_text.h"
#include "cli/render/run_text.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/options/command_line.h"

namespace muster::cli {
namespace {

constexpr int kPointsToDraw = 4000;
constexpr size_t kCurvesUnasked = 6;

}  // namespace

absl::StatusOr<int> MetricsVerb(Invocation& invocation) {
  bool json = false;
  bool usage = false;
  int points = 0;
  int attempt = 0;
  std::string run;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [NAME...] [OPTIONS]"},
           .summary = "Sums up the metrics and parameters that a job has "
                      "reported, or the metrics named, and draws their curves. "
                      "--json gives every point.",
           .options =
               {{"usage", "",
                 "What the job used instead: CPUs, memory and GPUs, by the "
                 "second.",
                 Into(usage)},
                {"attempt", "A",
                 "All that this attempt reported, also what a later one has "
                 "replaced.",
                 Into(attempt, 1, INT32_MAX)},
                {"run", "RUN", "What this one of its MLflow runs reported.",
                 Into(run)},
                {"points", "N",
                 "Thin each metric to at most N points, keeping its spikes.",
                 Into(points, 5, 100'000)},
                JsonOption(json)},
           .examples = {"muster metrics 12", "muster metrics 12 loss",
                        "muster metrics 12 --usage",
                        "muster metrics 12 --json | jq '.loss[-1]'"}}));
  RETURN_IF_ERROR(invocation.AtMost(SIZE_MAX, arguments));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  const std::vector<std::string>& names = arguments.operands;
  v1::ReadMetricsRequest request;
  request.set_id(id);
  for (const std::string& name : names)
    request.add_names(IsUtf8(name) ? name : Printable(name));
  request.set_max_points(points == 0 && !json ? kPointsToDraw : points);
  request.set_usage(usage);
  request.set_attempt(attempt);
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());

  if (!run.empty()) {
    ASSIGN_OR_RETURN(const std::vector<v1::Run> runs, client.ListRuns(id));
    ASSIGN_OR_RETURN(const v1::Run found, FindRun(runs, run, id));
    request.set_run(found.id());
  }
  std::map<std::string, v1::MetricSeries> metrics;
  std::map<std::string, std::string> params;
  RETURN_IF_ERROR(
      client.ReadMetrics(request, [&](const v1::ReadMetricsResponse& part) {
        for (const v1::MetricSeries& series : part.series())
          metrics[series.name()].MergeFrom(series);
        if (names.empty())
          params.insert(part.params().begin(), part.params().end());
        for (const std::string& warning : part.warnings())
          Note("Warning: " + warning);
        return absl::OkStatus();
      }));
  for (const std::string& name : names) {
    if (!metrics.contains(name))
      return absl::NotFoundError(absl::StrCat(
          "job ", id, " has reported no '", name, "'; `muster metrics ", id,
          usage ? " --usage" : "", "` lists what it has"));
  }
  const size_t runs =
      json || usage || !run.empty()
          ? 0
          : client.ListRuns(id).value_or(std::vector<v1::Run>()).size();
  if (runs > 1) {
    Note(absl::StrCat("Job ", id, " has ", runs,
                      " MLflow runs, each with its own metrics; `muster runs ",
                      id, "` lists them."));
  } else if (!json && metrics.empty()) {
    Note(absl::StrCat(
        "Job ", id,
        usage
            ? " has no readings, which begin after a second; `muster show` has "
              "its totals."
            : R"( has reported no metrics. It can call muster.log(), or append lines like {"step": 1, "metrics": {"loss": 0.5}} to $MUSTER_EVENTS.)"));
  }
  return Finish(json ? RenderJson(metrics)
                     : RenderMetrics(metrics, params,
                                     usage || !names.empty() ? metrics.size()
                                                             : kCurvesUnasked,
                                     usage));
}

}  // namespace muster::cli
