#include "common/events/event.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "simdjson.h"

namespace muster {
namespace {

using Json = simdjson::dom::element;

// Puts quotes around the bare words that Python writes and JSON lacks, and
// checks the nesting on the way.
absl::StatusOr<std::string> QuoteNonFiniteNumbers(std::string_view line) {
  std::string quoted;
  bool in_string = false;
  int depth = 0;
  while (!line.empty()) {
    const char next = line.front();
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && absl::ConsumePrefix(&line, word))
        absl::StrAppend(&quoted, "\"", word, "\"");
    }
    if (line.empty() || line.front() != next) continue;
    if (next == '"') in_string = !in_string;
    if (!in_string && (next == '}' || next == ']')) --depth;
    if (!in_string && (next == '{' || next == '[') &&
        ++depth > kMaxEventDepth) {
      return absl::InvalidArgumentError(
          absl::StrCat("it nests deeper than ", kMaxEventDepth, " levels"));
    }
    const std::string_view taken =
        line.substr(0, in_string && next == '\\' ? 2 : 1);
    quoted += taken;
    line.remove_prefix(taken.size());
  }
  return quoted;
}

std::optional<double> MetricValue(Json value) {
  double number = 0;
  if (value.get(number) == simdjson::SUCCESS) return number;
  if (std::string_view text; value.get(text) == simdjson::SUCCESS &&
                             absl::SimpleAtod(text, &number) &&
                             !std::isfinite(number))
    return number;
  return std::nullopt;
}

// The result is valid until this thread's next call.
absl::StatusOr<simdjson::dom::object> ParseObject(std::string_view line) {
  thread_local simdjson::dom::parser parser;
  if (parser.max_depth() != kMaxEventDepth + 1) {
    if (parser.allocate(kKiB, kMaxEventDepth + 1) != simdjson::SUCCESS)
      return absl::ResourceExhaustedError("memory ran out");
    parser.number_as_string(true);  // Seeds may pass 64 bits.
  }
  line = WithoutByteOrderMark(line);
  simdjson::dom::object object;
  if (parser.parse(line.data(), line.size()).get(object) == simdjson::SUCCESS)
    return object;
  ASSIGN_OR_RETURN(const std::string quoted, QuoteNonFiniteNumbers(line));
  if (parser.parse(quoted.data(), quoted.size()).get(object) ==
      simdjson::SUCCESS)
    return object;
  return absl::InvalidArgumentError("it is not a JSON object");
}

absl::StatusOr<int64_t> StepOf(Json value) {
  double number = 0;
  if (value.get(number) != simdjson::SUCCESS || number != std::floor(number) ||
      std::abs(number) > 0x1p62)
    return absl::InvalidArgumentError("its \"step\" is not a whole number");
  int64_t exact = 0;
  return value.get(exact) == simdjson::SUCCESS ? exact
                                               : static_cast<int64_t>(number);
}

absl::Status AddValues(std::string_view key, Json values, Event& event) {
  simdjson::dom::object items;
  if (values.get(items) != simdjson::SUCCESS)
    return absl::InvalidArgumentError(
        absl::StrCat("its \"", key, "\" is not an object of names and values"));
  for (const auto [name, value] : items) {
    if (key == "params") {
      event.params[std::string(name)] = simdjson::minify(value);
    } else if (const std::optional<double> number = MetricValue(value)) {
      event.metrics[std::string(name)] = *number;
    } else {
      return absl::InvalidArgumentError(absl::StrCat(
          "the metric '", Printable(name.substr(0, 80)), "' is not a number"));
    }
  }
  return absl::OkStatus();
}

absl::Status AddSeries(Json all, Event& event) {
  const absl::Status malformed = absl::InvalidArgumentError(
      R"(its "muster_series" lacks a value for each step)");
  simdjson::dom::object items;
  if (all.get(items) != simdjson::SUCCESS) return malformed;
  for (const auto [name, item] : items) {
    simdjson::dom::array steps;
    simdjson::dom::array values;
    if (item["steps"].get(steps) != simdjson::SUCCESS ||
        item["values"].get(values) != simdjson::SUCCESS)
      return malformed;
    Event::Series& series = event.series[std::string(name)];
    for (const Json step : steps) {
      ASSIGN_OR_RETURN(series.steps.emplace_back(), StepOf(step));
    }
    for (const Json value : values) {
      const std::optional<double> number = MetricValue(value);
      if (!number) return malformed;
      series.values.push_back(*number);
    }
    if (series.steps.empty() || series.steps.size() != series.values.size())
      return malformed;
  }
  return absl::OkStatus();
}

// These keys may also be a user's own, so no value of theirs is an error.
void ReadSource(std::string_view key, Json value, Event& event) {
  std::string_view text;
  simdjson::dom::object facts;
  if (int64_t rank = 0; key == "rank" && value.get(rank) == simdjson::SUCCESS &&
                        rank >= 0 && rank <= INT32_MAX) {
    event.rank = static_cast<int>(rank);
  } else if (int64_t origin = 0;
             key == "muster_origin" && value.get(origin) == simdjson::SUCCESS &&
             origin > 0 &&
             origin <= static_cast<int>(EventOrigin::kLightning)) {
    event.origin = static_cast<EventOrigin>(origin);
  } else if (key == "mlflow_run" && value.get(text) == simdjson::SUCCESS) {
    event.run = text;
  } else if (key == "mlflow_about" && value.get(facts) == simdjson::SUCCESS) {
    for (const auto [name, fact] : facts) {
      if (fact.get(text) == simdjson::SUCCESS)
        event.about_run[std::string(name)] = text;
    }
  }
}

}  // namespace

absl::StatusOr<Event> ParseEvent(std::string_view line) {
  if (std::ssize(line) > kMaxEventLineBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is longer than ", FormatSize(kMaxEventLineBytes)));
  }
  ASSIGN_OR_RETURN(const simdjson::dom::object object, ParseObject(line));
  Event event;
  bool says_something = false;
  for (const auto [key, value] : object) {
    says_something |=
        key == "metrics" || key == "params" || key == "checkpoint";
    if (key == "metrics" || key == "params") {
      RETURN_IF_ERROR(AddValues(key, value, event));
    } else if (key == "muster_series") {
      says_something = true;
      RETURN_IF_ERROR(AddSeries(value, event));
    } else if (key == "step" && !value.is_null()) {
      ASSIGN_OR_RETURN(event.step, StepOf(value));
    } else if (key == "checkpoint" && !value.is_null()) {
      std::string_view name;
      if (value.get(name) != simdjson::SUCCESS)
        return absl::InvalidArgumentError(
            R"(its "checkpoint" is not a name in quotes)");
      event.checkpoint = name;
    } else {
      ReadSource(key, value, event);
    }
  }
  if (says_something || !event.about_run.empty()) return event;
  return absl::InvalidArgumentError(
      R"(it has no "metrics", "params" or "checkpoint"; write {"step": 1, "metrics": {"loss": 0.5}})");
}

}  // namespace muster
