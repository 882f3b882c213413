// Metrics as people read them.

#ifndef MUSTER_CLI_RENDER_METRIC_TEXT_H_
#define MUSTER_CLI_RENDER_METRIC_TEXT_H_

#include <map>
#include <string>

#include "muster/v1/job_service.pb.h"

namespace muster::cli {

// Rounded to six digits.
std::string FormatMetric(double value);

// A table of the metrics, one of the parameters, and the curves of the first
// `most_curves` metrics. Parameters are JSON.
std::string RenderMetrics(
    const std::map<std::string, v1::MetricSeries>& metrics,
    const std::map<std::string, std::string>& params, size_t most_curves,
    bool is_usage);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_METRIC_TEXT_H_
