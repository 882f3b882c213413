#include "cli/render/run_text.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "cli/render/metric_text.h"
#include "cli/render/table.h"
#include "common/base/text.h"
#include "common/events/param_json.h"

namespace muster::cli {
namespace {

// Runs of one experiment share the start of their ids.
constexpr size_t kShownDigits = 8;
constexpr size_t kLongestValue = 30;

// Each with how deep it is nested.
std::vector<std::pair<const v1::Run*, size_t>> InTreeOrder(
    std::span<const v1::Run> runs) {
  std::map<std::string_view, std::vector<const v1::Run*>> children;
  std::vector<std::pair<const v1::Run*, size_t>> pending;
  for (const v1::Run& run : runs) {
    // A parent counts only if it began earlier, which also rules out loops.
    if (const auto parent = children.find(run.parent());
        parent != children.end()) {
      parent->second.push_back(&run);
    } else {
      pending.emplace_back(&run, 0);
    }
    children.try_emplace(run.id());
  }
  std::ranges::reverse(pending);
  std::vector<std::pair<const v1::Run*, size_t>> order;
  while (!pending.empty()) {
    const auto [run, depth] = order.emplace_back(pending.back());
    pending.pop_back();
    for (const v1::Run* child : std::views::reverse(children[run->id()]))
      pending.emplace_back(child, depth + 1);
  }
  return order;
}

}  // namespace

std::string RenderRuns(std::span<const v1::Run> runs) {
  if (runs.empty()) return "";
  std::map<std::string, std::set<std::string>> values;
  std::set<std::string> metrics;
  for (const v1::Run& run : runs) {
    for (const auto& [name, value] : run.params()) values[name].insert(value);
    for (const auto& [name, summary] : run.metrics()) metrics.insert(name);
  }
  // Autologging records dozens that are the same for all.
  std::erase_if(values,
                [](const auto& param) { return param.second.size() < 2; });
  Table table = {{"RUN", "NAME", "STATUS", "RANK"}};
  for (const auto& [name, all] : values) table.front().emplace_back(name);
  for (const std::string& name : metrics) table.front().emplace_back(name);
  table.front().emplace_back("FOLDER");
  for (const auto& [run, depth] : InTreeOrder(runs)) {
    const std::string& id = run->id();
    std::vector<Cell>& row = table.emplace_back(std::vector<Cell>{
        id.substr(id.size() - std::min(id.size(), kShownDigits)),
        std::string(2 * std::min<size_t>(depth, 8), ' ') + run->name(),
        run->status(), absl::StrCat(run->rank())});
    for (const auto& [name, all] : values)
      row.emplace_back(
          run->params().contains(name)
              ? ParamAsText(run->params().at(name)).substr(0, kLongestValue)
              : "-");
    for (const std::string& name : metrics)
      row.emplace_back(run->metrics().contains(name)
                           ? FormatMetric(run->metrics().at(name).last())
                           : "-");
    row.emplace_back(run->folder().empty() ? "-" : run->folder());
  }
  return RenderTable(table);
}

absl::StatusOr<v1::Run> FindRun(std::span<const v1::Run> runs,
                                const std::string& typed, int64_t job) {
  std::vector<v1::Run> found;
  std::ranges::copy_if(
      runs, std::back_inserter(found), [&](const v1::Run& run) {
        return run.name() == typed ||
               (typed.size() >= kShownDigits && run.id().ends_with(typed));
      });
  if (found.size() == 1) return found.front();
  return absl::NotFoundError(absl::StrCat(
      "job ", job, " has ", found.empty() ? "no run '" : "several runs named '",
      Printable(typed), "'; give an id that `muster runs ", job, "` lists"));
}

}  // namespace muster::cli
