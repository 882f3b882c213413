// All about one job, as people read it.

#ifndef MUSTER_CLI_RENDER_JOB_SHEET_H_
#define MUSTER_CLI_RENDER_JOB_SHEET_H_

#include <string>

#include "absl/time/time.h"
#include "muster/v1/experiment_service.pb.h"

namespace muster::cli {

// "job 14, with accuracy 0.97", or why a sweep has none.
std::string DescribeBestTrial(const v1::Job& sweep);

// `reported` has the job's parameters and metrics, if they were asked for.
std::string RenderJob(const v1::Job& job,
                      const v1::CompareJobsResponse& reported, absl::Time now);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_JOB_SHEET_H_
