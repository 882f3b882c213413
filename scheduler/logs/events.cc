#include "scheduler/logs/events.h"

#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "nlohmann/json.hpp"

namespace muster::scheduler {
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
        R"(it has neither "metrics" nor "params"; write {"step": 1, "metrics": {"loss": 0.5}})");
  }
  Event event;
  if (const auto step = json.find("step");
      step != json.end() && !step->is_null()) {
    const double number = step->is_number() ? step->get<double>() : 0.5;
    if (number != std::floor(number) || std::abs(number) > 0x1p62)
      return absl::InvalidArgumentError("its \"step\" is not a whole number");
    event.step = step->get<int64_t>();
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

absl::Status ReadEvents(
    const Path& log, bool complete,
    absl::FunctionRef<absl::Status(const absl::StatusOr<Event>&)> visit) {
  std::string line;
  int64_t line_number = 0;
  const auto end_line = [&](bool report_error) {
    ++line_number;
    const std::string text = std::exchange(line, {});
    if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
    const absl::StatusOr<Event> event = ParseEvent(text);
    if (event.ok()) return visit(event);
    return report_error
               ? visit(At(absl::StrCat("line ", line_number, " was skipped"),
                          event.status()))
               : absl::OkStatus();
  };
  for (int64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const LogPiece piece, ReadCappedLog(log, offset, kMiB));
    if (piece.bytes.empty()) return end_line(complete);
    if (piece.offset != offset) {
      line.clear();
      RETURN_IF_ERROR(visit(absl::OutOfRangeError(absl::StrCat(
          FormatSize(piece.offset - offset), " were dropped after line ",
          line_number, ", since the file outgrew the log limit"))));
    }
    offset = piece.offset + std::ssize(piece.bytes);
    for (std::string_view rest = piece.bytes; !rest.empty();) {
      const size_t newline = rest.find('\n');
      if (std::ssize(line) <= kMaxEventLineBytes)
        line += rest.substr(0, newline);
      if (newline == std::string_view::npos) break;
      rest.remove_prefix(newline + 1);
      RETURN_IF_ERROR(end_line(/*report_error=*/true));
    }
  }
}

}  // namespace muster::scheduler
