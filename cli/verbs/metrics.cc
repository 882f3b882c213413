#include <cmath>
#include <map>

#include "cli/render/json.h"
#include "cli/render/table.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

std::string RenderSummary(
    const std::map<std::string, v1::MetricSeries>& metrics,
    const std::map<std::string, std::string>& params) {
  Table table = {{"METRIC", "LAST", "AT STEP", "MIN", "MAX", "POINTS"}};
  for (const auto& [name, series] : metrics) {
    double min = NAN;
    double max = NAN;
    for (const double value : series.values()) {
      min = std::fmin(min, value);
      max = std::fmax(max, value);
    }
    table.push_back({name, absl::StrCat(*series.values().rbegin()),
                     absl::StrCat(*series.steps().rbegin()), absl::StrCat(min),
                     absl::StrCat(max), absl::StrCat(series.steps_size())});
  }
  Table settings = {{"PARAMETER", "VALUE"}};
  for (const auto& [name, value] : params) settings.push_back({name, value});
  return absl::StrCat(metrics.empty() ? "" : RenderTable(table),
                      metrics.empty() || params.empty() ? "" : "\n",
                      params.empty() ? "" : RenderTable(settings));
}

}  // namespace

absl::StatusOr<int> MetricsVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary = "Sums up the metrics and parameters that a job appended "
                      "to $MUSTER_EVENTS. --json gives every point.",
           .options = {JsonOption(json)},
           .examples = {"muster metrics 12",
                        "muster metrics 12 --json | jq '.loss[-1]'"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());

  std::map<std::string, v1::MetricSeries> metrics;
  std::map<std::string, std::string> params;
  RETURN_IF_ERROR(
      client.ReadMetrics(id, [&](const v1::ReadMetricsResponse& part) {
        for (const v1::MetricSeries& series : part.series())
          metrics[series.name()].MergeFrom(series);
        for (const auto& [name, value] : part.params()) params[name] = value;
        for (const std::string& warning : part.warnings())
          Note("Warning: " + warning);
        return absl::OkStatus();
      }));
  if (!json && metrics.empty()) {
    Note(absl::StrCat(
        "Job ", id,
        R"( has reported no metrics. It can append lines like {"step": 1, "metrics": {"loss": 0.5}} to $MUSTER_EVENTS.)"));
  }
  return Finish(json ? RenderJson(metrics) : RenderSummary(metrics, params));
}

}  // namespace muster::cli
