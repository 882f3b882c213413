// What `simulate` prints.

#ifndef MUSTER_CLI_RENDER_REPLAY_TEXT_H_
#define MUSTER_CLI_RENDER_REPLAY_TEXT_H_

#include <span>
#include <string>

#include "scheduler/replay/summary.h"

namespace muster::cli {

// A column for each, and then the queues of the last.
std::string RenderSummaries(std::span<const scheduler::Summary> summaries,
                            std::string_view change);
// The last, with any other as its `baseline`.
std::string RenderSummariesAsJson(
    std::span<const scheduler::Summary> summaries);
std::string RenderIntervalsAsCsv(const scheduler::Workload& workload,
                                 const scheduler::Replay& replay);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_REPLAY_TEXT_H_
