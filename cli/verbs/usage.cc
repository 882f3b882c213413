#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/time/civil_time.h"
#include "absl/time/clock.h"
#include "cli/render/cost_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

absl::StatusOr<absl::Time> ParseMoment(std::string_view text) {
  if (const absl::StatusOr<absl::Duration> ago = ParseDuration(text); ago.ok())
    return std::max(absl::Now() - *ago, absl::UnixEpoch());
  if (absl::CivilSecond date; absl::StrContains(text, '-') &&
                              absl::ParseLenientCivilTime(text, &date) &&
                              date.year() >= 1970 && date.year() <= 9999)
    return absl::FromCivil(date, absl::UTCTimeZone());
  return absl::InvalidArgumentError(
      "write how long ago, like 30d, or a date by UTC, like 2026-03-01");
}

}  // namespace

absl::StatusOr<int> UsageVerb(Invocation& invocation) {
  v1::ReportUsageRequest request;
  bool csv = false;
  bool json = false;
  const auto only = [](std::string* field) {
    return [field](std::string_view text) {
      *field = Printable(text);
      return absl::OkStatus();
    };
  };
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Adds up the GPU hours that jobs held and what they "
                      "cost, in all of their attempts. Below that is what each "
                      "pool paid, and how much of it no job held.",
           .options =
               {{"by", "WHAT,...",
                 "Any of user, queue and experiment, and one of day, week and "
                 "month, by UTC. Default: user.",
                 [&](std::string_view text) {
                   for (const std::string_view word : absl::StrSplit(
                            text, absl::ByAnyChar(", "), absl::SkipEmpty()))
                     request.add_by(absl::AsciiStrToLower(Printable(word)));
                   return absl::OkStatus();
                 }},
                {"since", "WHEN",
                 "How long ago, or a date by UTC. Default: the beginning.",
                 Then(ParseMoment,
                      [&](absl::Time time) {
                        *request.mutable_start_time() = ToMessage(time);
                      })},
                {"until", "WHEN", "Up to the start of that. Default: now.",
                 Then(ParseMoment,
                      [&](absl::Time time) {
                        *request.mutable_end_time() = ToMessage(time);
                      })},
                {"user", "NAME", "Only this user's jobs.",
                 only(request.mutable_user())},
                {"queue", "NAME", "Only this queue's.",
                 only(request.mutable_queue())},
                {"experiment", "NAME", "Only this experiment's.",
                 only(request.mutable_experiment())},
                {"csv", "", "Print CSV.", Into(csv)},
                JsonOption(json)},
           .examples = {"muster usage --since 30d",
                        "muster usage --by month,queue --csv"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  if (csv && json)
    return absl::InvalidArgumentError("give either --csv or --json");
  if (request.by().empty()) request.add_by("user");
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::ReportUsageResponse usage,
                   client.ReportUsage(request));
  if (json) return Finish(RenderJson(usage));
  if (csv) return Finish(RenderUsageAsCsv(usage));
  if (usage.jobs().empty()) Note("No such job has run in that time.");
  return Finish(RenderUsage(request, usage));
}

}  // namespace muster::cli
