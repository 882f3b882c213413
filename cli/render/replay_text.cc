#include "cli/render/replay_text.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "cli/render/table.h"
#include "common/base/csv.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

using scheduler::Figures;
using scheduler::Spread;
using scheduler::Summary;

struct Statistic {
  const char* label;
  const char* key;
  double Spread::* value;
};

constexpr std::array<Statistic, 5> kStatistics = {
    {{"mean", "mean", &Spread::mean},
     {"median", "median", &Spread::median},
     {"99th percentile", "p99", &Spread::p99},
     {"99.9th percentile", "p999", &Spread::p999},
     {"longest", "max", &Spread::max}}};

std::string InSeconds(double seconds) {
  return absl::StrFormat("%.*f s", seconds > 0 && seconds < 100 ? 1 : 0,
                         seconds);
}

nlohmann::ordered_json FiguresAsJson(const Figures& figures) {
  nlohmann::ordered_json json = {{"jobs", figures.jobs},
                                 {"preemptions", figures.preemptions},
                                 {"resizes", figures.resizes}};
  for (const auto& [label, key, value] : kStatistics)
    json[absl::StrCat(key, "_completion_s")] = figures.completion.*value;
  for (const auto& [label, key, value] : kStatistics)
    json[absl::StrCat(key, "_wait_s")] = figures.wait.*value;
  return json;
}

nlohmann::ordered_json SummaryAsJson(const Summary& summary) {
  nlohmann::ordered_json json = FiguresAsJson(summary.all);
  json.update({{"left_out", summary.left_out},
               {"nodes", summary.nodes},
               {"gpus", summary.gpus},
               {"span_s", summary.span_seconds},
               {"utilisation", summary.utilisation},
               {"node_hours_paid", summary.node_hours_paid},
               {"gpu_hours_paid", summary.gpu_hours_paid},
               {"gpu_hours_held", summary.gpu_hours_held},
               {"queues", nlohmann::ordered_json::object()}});
  for (const auto& [name, figures] : summary.queues)
    json["queues"][name] = FiguresAsJson(figures);
  return json;
}

}  // namespace

std::string RenderSummaries(std::span<const Summary> summaries,
                            std::string_view change) {
  Table table;
  const auto add = [&](const std::string& label, const auto& text_of) {
    table.push_back({label});
    for (const Summary& summary : summaries)
      table.back().emplace_back(absl::StrCat(text_of(summary)));
  };
  if (summaries.size() > 1)
    table.push_back({"", "TODAY", absl::AsciiStrToUpper(change)});
  add("Nodes", [](const Summary& summary) { return summary.nodes; });
  add("GPUs", [](const Summary& summary) { return summary.gpus; });
  add("Jobs", [](const Summary& summary) { return summary.all.jobs; });
  if (summaries.front().left_out > 0)
    add("Left out", [](const Summary& summary) { return summary.left_out; });
  for (const Statistic& statistic : kStatistics)
    add(absl::StrCat("Completion time, ", statistic.label),
        [&](const Summary& summary) {
          return InSeconds(summary.all.completion.*statistic.value);
        });
  for (const Statistic& statistic : kStatistics)
    add(absl::StrCat("Wait, ", statistic.label), [&](const Summary& summary) {
      return InSeconds(summary.all.wait.*statistic.value);
    });
  add("First submission to last end",
      [](const Summary& summary) { return InSeconds(summary.span_seconds); });
  add("Utilisation in that time", [](const Summary& summary) {
    return absl::StrFormat("%.1f%%", 100 * summary.utilisation);
  });
  for (const auto& [label, hours] :
       {std::pair("Node hours paid", &Summary::node_hours_paid),
        {"GPU hours paid", &Summary::gpu_hours_paid},
        {"GPU hours held", &Summary::gpu_hours_held}})
    add(label, [&](const Summary& summary) {
      return absl::StrFormat("%.1f", summary.*hours);
    });
  add("Preemptions",
      [](const Summary& summary) { return summary.all.preemptions; });
  if (summaries.back().all.resizes > 0)
    add("Resizes", [](const Summary& summary) { return summary.all.resizes; });
  if (summaries.back().queues.size() < 2) return RenderTable(table);

  Table queues = {{"QUEUE", "JOBS", "MEAN COMPLETION", "MEAN WAIT",
                   "LONGEST WAIT", "PREEMPTIONS"}};
  for (const auto& [name, figures] : summaries.back().queues)
    queues.push_back({name, absl::StrCat(figures.jobs),
                      InSeconds(figures.completion.mean),
                      InSeconds(figures.wait.mean), InSeconds(figures.wait.max),
                      absl::StrCat(figures.preemptions)});
  return absl::StrCat(
      RenderTable(table),
      summaries.size() > 1 ? absl::StrCat("\n", change, ":\n") : "\n",
      RenderTable(queues));
}

std::string RenderSummariesAsJson(std::span<const Summary> summaries) {
  nlohmann::ordered_json json = SummaryAsJson(summaries.back());
  json["baseline"] =
      summaries.size() > 1 ? SummaryAsJson(summaries.front()) : nullptr;
  return json.dump(2, ' ', /*ensure_ascii=*/true,
                   nlohmann::ordered_json::error_handler_t::replace) +
         "\n";
}

std::string RenderIntervalsAsCsv(const scheduler::Workload& workload,
                                 const scheduler::Replay& replay) {
  std::string text = "job,node,gpus,start_s,end_s\n";
  for (const auto& [job, node, milligpus, start, end] : replay.intervals)
    absl::StrAppendFormat(
        &text, "%s,%d,%g,%.15g,%.15g\n", CsvCell(workload.jobs[job].name), node,
        static_cast<double>(milligpus) / scheduler::kWholeGpu,
        absl::ToDoubleSeconds(start), absl::ToDoubleSeconds(end));
  return text;
}

}  // namespace muster::cli
