#include "cli/submit/sweep_keys.h"

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "yaml-cpp/yaml.h"

namespace muster::cli {
namespace {

auto Within(int64_t min, int64_t max) {
  return [=](std::string_view text) { return ParseInteger(text, min, max); };
}

absl::StatusOr<double> ParseNumber(std::string_view text) {
  if (double number = 0;
      absl::SimpleAtod(text, &number) && std::isfinite(number))
    return number;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", Printable(text), "' is not a number; write it like 0.001 or 1e-3"));
}

OptionSetter SetGoal(v1::Sweep* sweep, bool maximize) {
  return [=](std::string_view metric) {
    if (!sweep->metric().empty())
      return absl::InvalidArgumentError(
          "a sweep has one goal; keep either maximize or minimize");
    sweep->set_metric(metric);
    sweep->set_maximize(maximize);
    return absl::OkStatus();
  };
}

absl::StatusOr<v1::Sweep::Search> ParseSearch(std::string_view text) {
  v1::Sweep::Search search = v1::Sweep::SEARCH_UNSPECIFIED;
  if (v1::Sweep::Search_Parse("SEARCH_" + absl::AsciiStrToUpper(text), &search))
    return search;
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(text),
                   "' is neither grid nor random; for other methods, drive "
                   "Muster from Optuna"));
}

absl::StatusOr<bool> ParseRankBy(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "best" || word == "last") return word == "best";
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(text), "' is neither best nor last"));
}

std::vector<Option> ScalarOptions(v1::Sweep* sweep) {
  return {
      {.name = "maximize", .set = SetGoal(sweep, true)},
      {.name = "minimize", .set = SetGoal(sweep, false)},
      {.name = "rank-by",
       .set = Then(ParseRankBy, [=](bool best) { sweep->set_by_best(best); })},
      {.name = "search",
       .set =
           Then(ParseSearch,
                [=](v1::Sweep::Search search) { sweep->set_search(search); })},
      {.name = "max-trials",
       .set = Then(Within(1, kMaxTrials),
                   [=](int64_t count) {
                     sweep->set_max_trials(static_cast<int>(count));
                   })},
      {.name = "max-concurrent",
       .set = Then(Within(1, kMaxTrials),
                   [=](int64_t count) {
                     sweep->set_max_concurrent(static_cast<int>(count));
                   })},
      {.name = "max-time",
       .set = Then(ParseDuration,
                   [=](absl::Duration time) {
                     *sweep->mutable_max_time() = ToMessage(time);
                   })},
      {.name = "seed",
       .set = Then(Within(INT64_MIN, INT64_MAX),
                   [=](int64_t seed) { sweep->set_seed(seed); })},
  };
}

absl::Status ReadRange(const YamlEntry& entry, v1::Sweep::Range& range) {
  std::optional<double> min;
  std::optional<double> max;
  bool log = false;
  bool integer = false;
  const std::vector<Option> options = {
      {.name = "min", .set = ParsedInto(min, ParseNumber)},
      {.name = "max", .set = ParsedInto(max, ParseNumber)},
      {.name = "log", .set = Into(log)},
      {.name = "integer", .set = Into(integer)}};
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlMap(entry, {NamesOf(options)}, "{min: 0, max: 1}"));
  RETURN_IF_ERROR(SetFromScalars(options, entries));
  if (!min || !max)
    return absl::InvalidArgumentError(
        absl::StrCat(entry.place, ": a range needs both `min` and `max`"));
  range.set_min(*min);
  range.set_max(*max);
  range.set_log(log);
  range.set_integer(integer);
  return absl::OkStatus();
}

absl::Status ReadParameters(const YamlEntry& entry, v1::Sweep& sweep) {
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlMap(entry, {}, "lr: [0.01, 0.1]"));
  for (const YamlEntry& each : entries) {
    if (each.shape == YamlEntry::Shape::kScalar &&
        absl::StrContains(each.values.front(), ','))
      return absl::InvalidArgumentError(
          absl::StrCat(each.place, ": choices go in brackets, as in [",
                       Printable(each.values.front()), "]"));
    v1::Sweep::Parameter& parameter = *sweep.add_parameters();
    parameter.set_name(each.key);
    parameter.mutable_choices()->Assign(each.values.begin(), each.values.end());
    if (each.nested != nullptr)
      RETURN_IF_ERROR(ReadRange(each, *parameter.mutable_range()));
  }
  return absl::OkStatus();
}

absl::Status ReadEarlyStopping(const YamlEntry& entry, v1::Sweep& sweep) {
  v1::Sweep::EarlyStopping* rule = sweep.mutable_early_stopping();
  if (entry.shape == YamlEntry::Shape::kScalar) {
    bool wanted = false;
    RETURN_IF_ERROR(SetFromScalar({.set = Into(wanted)}, entry));
    if (!wanted) sweep.clear_early_stopping();
    return absl::OkStatus();
  }
  const std::vector<Option> options = {
      {.name = "min-steps",
       .set = Then(Within(1, INT64_MAX),
                   [=](int64_t steps) { rule->set_min_steps(steps); })},
      {.name = "max-steps",
       .set = Then(Within(1, INT64_MAX),
                   [=](int64_t steps) { rule->set_max_steps(steps); })},
      {.name = "factor", .set = Then(Within(2, 100), [=](int64_t factor) {
                           rule->set_factor(static_cast<int>(factor));
                         })}};
  ASSIGN_OR_RETURN(
      const std::vector<YamlEntry> entries,
      ReadYamlMap(entry, {NamesOf(options)}, "{min_steps: 1, factor: 3}"));
  return SetFromScalars(options, entries);
}

}  // namespace

YamlKeys SweepKeys() {
  YamlKeys keys = {NamesOf(ScalarOptions(nullptr)),
                   {"parameters", "early-stopping"}};
  keys.options.insert(keys.options.end(), keys.nesting.begin(),
                      keys.nesting.end());
  return keys;
}

absl::Status ApplySweepEntry(const YamlEntry& entry, v1::Sweep& sweep) {
  if (entry.option == "parameters") return ReadParameters(entry, sweep);
  if (entry.option == "early-stopping") return ReadEarlyStopping(entry, sweep);
  return SetFromScalars(ScalarOptions(&sweep), {&entry, 1});
}

void RenderSweepKeys(const v1::Sweep& sweep, YAML::Emitter& out) {
  out << (sweep.maximize() ? "maximize" : "minimize") << sweep.metric();
  out << "rank_by" << (sweep.by_best() ? "best" : "last");
  out << "search"
      << (sweep.search() == v1::Sweep::SEARCH_GRID ? "grid" : "random");
  out << "parameters" << YAML::BeginMap;
  for (const v1::Sweep::Parameter& parameter : sweep.parameters()) {
    out << parameter.name() << YAML::Flow;
    if (const v1::Sweep::Range& range = parameter.range();
        parameter.has_range()) {
      out << YAML::BeginMap << "min" << ExactNumber(range.min()) << "max"
          << ExactNumber(range.max()) << "log" << range.log() << "integer"
          << range.integer() << YAML::EndMap;
    } else {
      out << std::vector<std::string>(parameter.choices().begin(),
                                      parameter.choices().end());
    }
  }
  out << YAML::EndMap << "max_trials" << sweep.max_trials() << "seed"
      << sweep.seed();
  if (sweep.max_concurrent() > 0)
    out << "max_concurrent" << sweep.max_concurrent();
  if (sweep.has_max_time())
    out << "max_time" << TypedDuration(FromMessage(sweep.max_time()));
  if (!sweep.has_early_stopping()) return;
  const v1::Sweep::EarlyStopping& rule = sweep.early_stopping();
  out << "early_stopping" << YAML::Flow << YAML::BeginMap << "min_steps"
      << rule.min_steps() << "factor" << rule.factor();
  if (rule.max_steps() > 0) out << "max_steps" << rule.max_steps();
  out << YAML::EndMap;
}

}  // namespace muster::cli
