#ifndef MUSTER_CLI_RENDER_CURVE_H_
#define MUSTER_CLI_RENDER_CURVE_H_

#include <string>

#include "muster/v1/job_service.pb.h"

namespace muster::cli {

// The series as lines of Braille dots, `columns` wide with its axes. Empty if
// it has fewer than two finite points.
std::string RenderCurve(const v1::MetricSeries& series, int columns,
                        std::string (*format)(double));

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_CURVE_H_
