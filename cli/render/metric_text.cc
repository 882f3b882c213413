#include "cli/render/metric_text.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/render/curve.h"
#include "cli/render/table.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/param_json.h"

namespace muster::cli {
namespace {

constexpr int kWidestCurve = 120;

std::string FormatBytes(double bytes) {
  return bytes >= 0 && bytes < 0x1p62 ? FormatSize(static_cast<int64_t>(bytes))
                                      : FormatMetric(bytes);
}

}  // namespace

std::string FormatMetric(double value) {
  return std::isfinite(value) ? absl::StrCat(value) : ExactNumber(value);
}

std::string RenderMetrics(
    const std::map<std::string, v1::MetricSeries>& metrics,
    const std::map<std::string, std::string>& params, size_t most_curves,
    bool is_usage) {
  Table table = {{"METRIC", "LAST", is_usage ? "AT SECOND" : "AT STEP", "MIN",
                  "MAX", "POINTS"}};
  std::vector<std::string> curves;
  for (const auto& [name, series] : metrics) {
    const auto format =
        is_usage && name.ends_with("_bytes") ? FormatBytes : FormatMetric;
    double min = NAN;
    double max = NAN;
    for (const double value : series.values()) {
      min = std::fmin(min, value);
      max = std::fmax(max, value);
    }
    table.push_back(
        {series.mean_of().empty()
             ? name
             : absl::StrCat(name, " (mean of ", series.mean_of(), ")"),
         format(*series.values().rbegin()),
         absl::StrCat(*series.steps().rbegin()), format(min), format(max),
         absl::StrCat(series.points())});
    if (curves.size() > most_curves) continue;
    const std::string curve = RenderCurve(
        series, std::min(TerminalColumns(STDOUT_FILENO), kWidestCurve), format);
    if (curve.empty()) continue;
    curves.push_back(
        curves.size() < most_curves
            ? absl::StrCat(Printable(name), "\n", curve)
            : "For the other curves, name their metrics after the id.\n");
  }
  Table settings = {{"PARAMETER", "VALUE"}};
  for (const auto& [name, value] : params)
    settings.push_back({name, ParamAsText(value)});
  if (!params.empty()) curves.insert(curves.begin(), RenderTable(settings));
  if (!metrics.empty()) curves.insert(curves.begin(), RenderTable(table));
  return absl::StrJoin(curves, "\n");
}

}  // namespace muster::cli
