#include "cli/render/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/render/metric_text.h"
#include "cli/render/table.h"
#include "common/base/csv.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/param_json.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

constexpr std::array<std::string_view, 5> kOwnColumns = {"id", "name", "state",
                                                         "time", "seconds"};
constexpr size_t kLongestCell = 60;

// Numbers come before text.
using SortKey = std::optional<std::variant<double, std::string>>;

std::optional<double> SecondsOf(const v1::Job& job) {
  const std::optional<absl::Duration> time = RunTimeOf(job, absl::Now());
  return time ? std::optional(std::round(absl::ToDoubleMilliseconds(*time)) /
                              1000)
              : std::nullopt;
}

std::optional<double> LastOf(const v1::CompareJobsResponse& row,
                             const std::string& metric) {
  return row.metrics().contains(metric)
             ? std::optional(row.metrics().at(metric).last())
             : std::nullopt;
}

std::optional<double> BestOf(const v1::CompareJobsResponse& row,
                             const std::string& metric) {
  return row.metrics().contains(metric) && row.metrics().at(metric).has_best()
             ? std::optional(row.metrics().at(metric).best())
             : std::nullopt;
}

bool IsJsonNumber(const std::string& json) {
  return json.find_first_of("-0123456789") == 0;
}

SortKey KeyOfNumber(std::optional<double> number) {
  return number && !std::isnan(*number) ? SortKey(*number) : std::nullopt;
}

SortKey KeyOfParam(const v1::CompareJobsResponse& row,
                   const std::string& name) {
  if (!row.params().contains(name)) return std::nullopt;
  const std::string text = ParamAsText(row.params().at(name));
  double number = 0;
  return absl::SimpleAtod(text, &number) ? KeyOfNumber(number) : text;
}

SortKey KeyOfJob(const v1::Job& job, std::string_view column) {
  if (column == "name") return job.name();
  if (column == "state") return StateName(job.state());
  return KeyOfNumber(column == "id" ? static_cast<double>(job.id())
                                    : SecondsOf(job));
}

template <typename Key>
void SortRows(std::vector<v1::CompareJobsResponse>& rows, bool descending,
              const Key& key_of) {
  std::vector<std::pair<SortKey, v1::CompareJobsResponse>> keyed;
  for (v1::CompareJobsResponse& row : rows) {
    SortKey key = key_of(row);
    keyed.emplace_back(std::move(key), std::move(row));
  }
  std::ranges::stable_sort(keyed, [=](const auto& a, const auto& b) {
    if (!a.first || !b.first) return a.first && !b.first;
    return descending ? *b.first < *a.first : *a.first < *b.first;
  });
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = std::move(keyed[i].second);
}

bool Has(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string Shortened(std::string text) {
  if (text.size() <= kLongestCell) return text;
  size_t end = kLongestCell;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

}  // namespace

Comparison::Comparison(std::vector<Row> rows) : rows_(std::move(rows)) {
  std::set<std::string> params;
  std::set<std::string> metrics;
  for (const Row& row : rows_) {
    for (const auto& [name, value] : row.params()) params.insert(name);
    for (const auto& [name, summary] : row.metrics()) metrics.insert(name);
  }
  params_.assign(params.begin(), params.end());
  metrics_.assign(metrics.begin(), metrics.end());
  for (const Row& row : rows_) {
    const std::string& goal = row.goal().metric();
    if (row.has_goal() && BestOf(row, goal) &&
        (row.goal().by_best() || BestOf(row, goal) != LastOf(row, goal)))
      with_best_ = goal;
  }
}

absl::StatusOr<std::vector<Comparison::Column>> Comparison::Find(
    const std::string& column) const {
  std::vector<Column> found;
  if (Has(metrics_, column)) found.push_back({Kind::kMetric, column});
  if (Has(params_, column)) found.push_back({Kind::kParam, column});
  if (rows_.empty() || Has(kOwnColumns, column))
    found.push_back({Kind::kOwn, column});
  if (!found.empty()) return found;
  const std::string name = column.substr(column.find('.') + 1);
  if (column.starts_with("metric.") && Has(metrics_, name))
    return std::vector<Column>{{Kind::kMetric, name}};
  if (column.starts_with("param.") && Has(params_, name))
    return std::vector<Column>{{Kind::kParam, name}};
  std::vector<std::string> names = metrics_;
  names.insert(names.end(), params_.begin(), params_.end());
  names.insert(names.end(), {"id", "name", "state", "time"});
  return absl::InvalidArgumentError(absl::StrCat("none of these jobs has '",
                                                 column, "'; there are ",
                                                 ListSome(names, 20)));
}

absl::Status Comparison::SortBy(const std::string& column, bool descending) {
  ASSIGN_OR_RETURN(const std::vector<Column> found, Find(column));
  const Column& key = found.front();
  SortRows(rows_, descending, [&](const Row& row) {
    if (key.kind == Kind::kMetric) return KeyOfNumber(LastOf(row, key.name));
    return key.kind == Kind::kParam ? KeyOfParam(row, key.name)
                                    : KeyOfJob(row.job(), key.name);
  });
  return absl::OkStatus();
}

absl::Status Comparison::KeepOnly(std::span<const std::string> columns) {
  std::vector<std::string> params;
  std::vector<std::string> metrics;
  for (const std::string& column : columns) {
    ASSIGN_OR_RETURN(const std::vector<Column> found, Find(column));
    for (const auto& [kind, name] : found) {
      std::vector<std::string>& kept = kind == Kind::kParam ? params : metrics;
      if (kind != Kind::kOwn && !Has(kept, name)) kept.push_back(name);
    }
  }
  if (with_best_ && !Has(metrics, *with_best_)) with_best_.reset();
  params_ = std::move(params);
  metrics_ = std::move(metrics);
  return absl::OkStatus();
}

void Comparison::Rank() { std::ranges::stable_sort(rows_, {}, &Row::place); }

std::string Comparison::DescribeBest() const {
  const auto best = std::ranges::find_if(rows_, &Row::is_best);
  if (best == rows_.end()) return "";
  const v1::Goal& goal = best->goal();
  return absl::StrCat("job ", best->job().id(), ", with the ",
                      goal.maximize() ? "highest " : "lowest ",
                      goal.by_best() ? "" : "last ", goal.metric(), ", ",
                      FormatMetric(best->result()));
}

// No two are the same.
std::vector<std::string> Comparison::Headings() const {
  std::vector<std::string> headings;
  const std::set<std::string_view> metrics(metrics_.begin(), metrics_.end());
  headings.reserve(params_.size() + metrics_.size());
  for (const std::string& name : params_)
    headings.push_back(Has(kOwnColumns, name) || metrics.contains(name)
                           ? "param." + name
                           : name);
  for (const std::string& name : metrics_)
    headings.push_back(Has(kOwnColumns, name) ? "metric." + name : name);
  return headings;
}

std::string Comparison::AsTable() const {
  Table table = {{"ID", "NAME", "STATE", "TIME"}};
  for (const std::string& heading : Headings())
    table.front().emplace_back(heading);
  if (with_best_) table.front().emplace_back("best " + *with_best_);
  for (const Row& row : rows_) {
    const v1::Job& job = row.job();
    const std::optional<absl::Duration> time = RunTimeOf(job, absl::Now());
    std::vector<Cell>& cells = table.emplace_back(std::vector<Cell>{
        absl::StrCat(job.id()), NameWithIndex(job),
        job.reason_code() == v1::REASON_STOPPED_EARLY ? Cell("stopped early")
                                                      : StateCell(job.state()),
        time ? RoundedDuration(*time) : "-"});
    for (const std::string& name : params_)
      cells.emplace_back(row.params().contains(name)
                             ? Shortened(ParamAsText(row.params().at(name)))
                             : "-");
    for (const std::string& name : metrics_)
      cells.emplace_back(row.metrics().contains(name)
                             ? FormatMetric(*LastOf(row, name))
                             : "-");
    if (!with_best_) continue;
    const std::optional<double> best = BestOf(row, *with_best_);
    cells.emplace_back(best ? FormatMetric(*best) : "-");
  }
  return RenderTable(table);
}

std::string Comparison::AsCsv() const {
  const auto number = [](std::optional<double> value) {
    if (!value) return std::string();
    return std::isfinite(*value) ? ExactNumber(*value)
                                 : CsvCell(ExactNumber(*value));
  };
  std::string text = "id,name,state,seconds";
  for (const std::string& heading : Headings())
    absl::StrAppend(&text, ",", CsvCell(heading));
  for (const Row& row : rows_) {
    const v1::Job& job = row.job();
    absl::StrAppend(&text, "\n", job.id(), ",", CsvCell(job.name()), ",",
                    StateName(job.state()), ",", number(SecondsOf(job)));
    for (const std::string& name : params_) {
      const std::string json =
          row.params().contains(name) ? row.params().at(name) : "";
      absl::StrAppend(&text, ",",
                      IsJsonNumber(json) ? json : CsvCell(ParamAsText(json)));
    }
    for (const std::string& name : metrics_)
      absl::StrAppend(&text, ",", number(LastOf(row, name)));
  }
  return text + "\n";
}

std::string Comparison::AsJson() const {
  std::vector<std::string> jobs;
  for (const Row& row : rows_) {
    std::vector<std::string> params;
    std::vector<std::string> metrics;
    std::vector<std::string> best;
    for (const std::string& name : params_) {
      if (row.params().contains(name))
        params.push_back(
            absl::StrCat(JsonString(name), ": ", row.params().at(name)));
    }
    for (const std::string& name : metrics_) {
      if (row.metrics().contains(name))
        metrics.push_back(absl::StrCat(JsonString(name), ": ",
                                       JsonNumber(*LastOf(row, name))));
      if (const std::optional<double> value = BestOf(row, name))
        best.push_back(
            absl::StrCat(JsonString(name), ": ", JsonNumber(*value)));
    }
    const std::optional<double> seconds = SecondsOf(row.job());
    jobs.push_back(absl::StrCat(
        "\n  {\"id\": ", row.job().id(),
        ", \"name\": ", JsonString(row.job().name()), R"(, "state": ")",
        StateName(row.job().state()), R"(", "seconds": )",
        seconds ? JsonNumber(*seconds) : "null", ", \"params\": {",
        absl::StrJoin(params, ", "), "}, \"metrics\": {",
        absl::StrJoin(metrics, ", "), "}, \"best\": {",
        absl::StrJoin(best, ", "), R"(}, "is_best": )",
        row.is_best() ? "true" : "false", "}"));
  }
  return absl::StrCat("[", absl::StrJoin(jobs, ","), "\n]\n");
}

std::string RenderExperiments(std::span<const v1::Experiment> experiments) {
  Table table = {{"NAME", "JOBS", "UNFINISHED", "SUCCEEDED", "FAILED",
                  "CANCELLED", "LAST JOB", "SUBMITTED"}};
  for (const v1::Experiment& each : experiments) {
    table.push_back(
        {each.name(), absl::StrCat(each.jobs()),
         absl::StrCat(each.unfinished()), absl::StrCat(each.succeeded()),
         absl::StrCat(each.failed()), absl::StrCat(each.cancelled()),
         absl::StrCat(each.last_job()),
         RoundedDuration(absl::Now() - FromMessage(each.last_submit_time())) +
             " ago"});
  }
  return RenderTable(table);
}

}  // namespace muster::cli
