// Pools, usage and money.

#ifndef MUSTER_CLI_RENDER_COST_TEXT_H_
#define MUSTER_CLI_RENDER_COST_TEXT_H_

#include <span>
#include <string>

#include "muster/v1/cluster_service.pb.h"
#include "muster/v1/job.pb.h"
#include "muster/v1/pool_service.pb.h"

namespace muster::cli {

// The sentence for a job that was just submitted, or "" if it costs nothing.
std::string QuoteCost(const v1::Job& job);
// "1.20 so far, at 3.60 an hour", or "".
std::string DescribeCost(const v1::Job& job);

std::string RenderPools(std::span<const v1::Pool> pools);

std::string RenderUsage(const v1::ReportUsageRequest& request,
                        const v1::ReportUsageResponse& usage);
// One table, whose costs add up to what was paid.
std::string RenderUsageAsCsv(const v1::ReportUsageResponse& usage);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_COST_TEXT_H_
