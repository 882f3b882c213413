#include "common/events/event.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "nlohmann/json.hpp"

namespace muster {
namespace {

using Json = nlohmann::json;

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

std::optional<double> MetricValue(const Json& value) {
  if (value.is_number()) return value.get<double>();
  double number = 0;
  if (value.is_string() &&
      absl::SimpleAtod(value.get_ref<const std::string&>(), &number) &&
      !std::isfinite(number))
    return number;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Event> ParseEvent(std::string_view line) {
  if (std::ssize(line) > kMaxEventLineBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is longer than ", FormatSize(kMaxEventLineBytes)));
  }
  ASSIGN_OR_RETURN(const std::string quoted, QuoteNonFiniteNumbers(line));
  const Json json = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object())
    return absl::InvalidArgumentError("it is not a JSON object");
  if (!json.contains("metrics") && !json.contains("params") &&
      !json.contains("checkpoint")) {
    return absl::InvalidArgumentError(
        R"(it has no "metrics", "params" or "checkpoint"; write {"step": 1, "metrics": {"loss": 0.5}})");
  }
  Event event;
  if (const auto step = json.find("step");
      step != json.end() && !step->is_null()) {
    const double number = step->is_number() ? step->get<double>() : 0.5;
    if (number != std::floor(number) || std::abs(number) > 0x1p62)
      return absl::InvalidArgumentError("its \"step\" is not a whole number");
    event.step = step->get<int64_t>();
  }
  if (const auto name = json.find("checkpoint");
      name != json.end() && !name->is_null()) {
    if (!name->is_string())
      return absl::InvalidArgumentError(
          R"(its "checkpoint" is not a name in quotes)");
    event.checkpoint = name->get<std::string>();
  }
  const auto metrics = json.find("metrics");
  const auto params = json.find("params");
  if ((metrics != json.end() && !metrics->is_object()) ||
      (params != json.end() && !params->is_object())) {
    return absl::InvalidArgumentError(
        R"(its "metrics" or "params" is not an object of names and values)");
  }
  if (metrics != json.end()) {
    for (const auto& item : metrics->items()) {
      const std::optional<double> value = MetricValue(item.value());
      if (!value)
        return absl::InvalidArgumentError(
            absl::StrCat("the metric '", Printable(item.key().substr(0, 80)),
                         "' is not a number"));
      event.metrics[item.key()] = *value;
    }
  }
  if (params != json.end()) {
    for (const auto& item : params->items())
      event.params[item.key()] = item.value().dump();
  }
  return event;
}

}  // namespace muster
