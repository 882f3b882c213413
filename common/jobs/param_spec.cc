#include "common/jobs/param_spec.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster {
namespace {

constexpr size_t kLongestNumber = 24;
constexpr int64_t kMaxBytesFilledIn = kMiB;

template <typename... Parts>
absl::Status Bad(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

bool IsInShellLine(const v1::JobSpec& spec, const std::string& name) {
  const std::string program = Path(spec.command(0)).filename();
  return spec.command_size() >= 3 && (program == "sh" || program == "bash") &&
         spec.command(1).starts_with('-') && spec.command(1).ends_with('c') &&
         MentionsParam(spec.command(2), name);
}

absl::Status CheckValue(const std::string& name, const std::string& value,
                        bool is_in_shell_line) {
  if (!IsUtf8(value) || absl::StrContains(value, '\0'))
    return Bad(name, ": must be UTF-8 text without NUL");
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) ||
           absl::StrContains("_-+=.,:/@%", c);
  };
  if (!is_in_shell_line ||
      (!value.empty() && std::ranges::all_of(value, is_plain)))
    return absl::OkStatus();
  return Bad(name, ": a shell would not read '", Printable(value.substr(0, 80)),
             "' as one word; write \"$MUSTER_PARAM_",
             absl::AsciiStrToUpper(name), "\" in place of {", name,
             "}, or give the command as a list of words");
}

absl::Status CheckParameter(const v1::JobSpec& spec,
                            const v1::Sweep::Parameter& parameter) {
  const std::string& name = parameter.name();
  if (parameter.has_range() == !parameter.choices().empty())
    return Bad(name, ": needs either choices or a range");
  const bool is_in_shell_line = IsInShellLine(spec, name);
  for (const std::string& choice : parameter.choices())
    RETURN_IF_ERROR(CheckValue(name, choice, is_in_shell_line));
  if (!parameter.has_range()) return absl::OkStatus();
  const v1::Sweep::Range& range = parameter.range();
  if (!std::isfinite(range.max() - range.min()) || range.min() >= range.max())
    return Bad(name, ": needs a finite `min` below its `max`");
  if (range.log() && range.min() <= 0)
    return Bad(name, ": with `log`, its `min` must be above 0");
  const auto is_whole = [](double number) {
    return number == std::floor(number) && std::abs(number) < 0x1p53;
  };
  if (range.integer() && (!is_whole(range.min()) || !is_whole(range.max())))
    return Bad(name,
               ": with `integer`, its `min` and `max` must be whole numbers");
  return absl::OkStatus();
}

// The most that the values add to the command.
int64_t BytesFilledIn(const v1::JobSpec& spec) {
  std::map<std::string, size_t> longest;
  for (const auto& [name, value] : spec.params()) longest[name] = value.size();
  for (const v1::Sweep::Parameter& parameter : spec.sweep().parameters()) {
    size_t& length = longest[parameter.name()] = kLongestNumber;
    for (const std::string& choice : parameter.choices())
      length = std::max(length, choice.size());
  }
  const std::string command = absl::StrJoin(spec.command(), " ");
  size_t bytes = 0;
  for (const auto& [name, length] : longest)
    bytes +=
        length * ((command.size() - FillParams(command, {{name, ""}}).size()) /
                  (name.size() + 2));
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<int64_t> CountTrials(const v1::Sweep& sweep) {
  if (sweep.max_trials() < 0 || sweep.max_trials() > kMaxTrials)
    return Bad("max_trials: must be from 1 to ", kMaxTrials);
  if (sweep.search() == v1::Sweep::SEARCH_RANDOM) {
    if (sweep.max_trials() == 0)
      return Bad("max_trials: is missing; a random search needs it");
    return sweep.max_trials();
  }
  int64_t combinations = 1;
  for (const v1::Sweep::Parameter& parameter : sweep.parameters()) {
    if (parameter.has_range())
      return Bad("parameters: ", parameter.name(),
                 ": a grid cannot search a range; list its values, or write "
                 "`search: random`");
    combinations = std::min<int64_t>(combinations * parameter.choices_size(),
                                     kMaxTrials + 1);
  }
  if (sweep.max_trials() > 0)
    return std::min<int64_t>(combinations, sweep.max_trials());
  if (combinations <= kMaxTrials) return combinations;
  return Bad("parameters: the grid has more than the limit of ", kMaxTrials,
             " trials; write `search: random` with `max_trials`");
}

absl::Status CompleteEarlyStopping(v1::Sweep::EarlyStopping& rule) {
  if (rule.min_steps() == 0) rule.set_min_steps(1);
  if (rule.factor() == 0) rule.set_factor(3);
  if (rule.min_steps() < 1) return Bad("min_steps: must be at least 1");
  if (rule.factor() < 2 || rule.factor() > 100)
    return Bad("factor: must be from 2 to 100");
  if (rule.max_steps() != 0 && rule.max_steps() <= rule.min_steps())
    return Bad(
        "max_steps: must be above min_steps, or no trial could be stopped");
  return absl::OkStatus();
}

absl::Status CompleteSweep(v1::JobSpec& spec) {
  v1::Sweep& sweep = *spec.mutable_sweep();
  if (sweep.metric().empty() || !IsUtf8(sweep.metric()))
    return Bad(
        "the sweep has no goal; name a metric that its trials report, as in "
        "`maximize: accuracy`");
  if (sweep.parameters().empty())
    return Bad(
        "parameters: is missing; say what to search, as in `lr: [0.01, 0.1]`");
  for (const v1::Sweep::Parameter& parameter : sweep.parameters())
    RETURN_IF_ERROR(At("parameters", CheckParameter(spec, parameter)));
  if (!v1::Sweep::Search_IsValid(sweep.search()))
    return Bad("search: is neither grid nor random");
  if (sweep.search() == v1::Sweep::SEARCH_UNSPECIFIED) {
    sweep.set_search(std::ranges::any_of(sweep.parameters(),
                                         &v1::Sweep::Parameter::has_range)
                         ? v1::Sweep::SEARCH_RANDOM
                         : v1::Sweep::SEARCH_GRID);
  }
  if (sweep.max_concurrent() < 0 || sweep.max_concurrent() > kMaxTrials)
    return Bad("max_concurrent: must be from 1 to ", kMaxTrials);
  if (const absl::Duration time = FromMessage(sweep.max_time());
      time < absl::ZeroDuration() || time > kLongestTimeLimit)
    return Bad("max_time: must be from 0, which is none, to 3650d");
  if (sweep.has_early_stopping())
    RETURN_IF_ERROR(At("early_stopping",
                       CompleteEarlyStopping(*sweep.mutable_early_stopping())));
  ASSIGN_OR_RETURN(const int64_t trials, CountTrials(sweep));
  sweep.set_max_trials(static_cast<int>(trials));
  const std::string array = absl::StrCat(
      "0-", trials - 1,
      sweep.max_concurrent() > 0 ? absl::StrCat("%", sweep.max_concurrent())
                                 : "");
  // A spec that was completed before, as for a rerun, has the same one.
  if (!spec.array().empty() && spec.array() != array)
    return InvalidField(
        "array",
        "a sweep is already an array of its trials; leave it out, and "
        "use max_trials and max_concurrent");
  spec.set_array(array);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckVariableName(std::string_view name) {
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  if (plain && !name.empty() && name.size() <= 64) return absl::OkStatus();
  return Bad("the name '", Printable(name.substr(0, 80)),
             "' must be 1 to 64 letters, digits or underscores, since it names "
             "a variable");
}

absl::Status CompleteParamsAndSweep(v1::JobSpec& spec) {
  if (spec.params_size() + spec.sweep().parameters_size() > kMaxParams)
    return InvalidField("param", "a job has at most ", kMaxParams,
                        " parameters; put the rest in a file");
  std::set<std::string> variables;
  const auto check_name = [&](const std::string& name) {
    RETURN_IF_ERROR(CheckVariableName(name));
    return variables.insert(absl::AsciiStrToUpper(name)).second
               ? absl::OkStatus()
               : Bad("'", name,
                     "' is given twice, perhaps in another letter case; keep "
                     "one");
  };
  for (const auto& [name, value] : spec.params()) {
    RETURN_IF_ERROR(AtField("param", check_name(name)));
    RETURN_IF_ERROR(
        AtField("param", CheckValue(name, value, IsInShellLine(spec, name))));
  }
  for (const v1::Sweep::Parameter& parameter : spec.sweep().parameters())
    RETURN_IF_ERROR(At("parameters", check_name(parameter.name())));
  if (BytesFilledIn(spec) > kMaxBytesFilledIn)
    return InvalidField("command", "its parameters would add more than ",
                        FormatSize(kMaxBytesFilledIn),
                        " to it; put the bulk in a file");
  return spec.has_sweep() ? CompleteSweep(spec) : absl::OkStatus();
}

std::string NoteOfUnused(const std::string& param, const v1::JobSpec& spec) {
  const std::string variable = "MUSTER_PARAM_" + absl::AsciiStrToUpper(param);
  const auto uses_it = [&](const std::string& word) {
    return MentionsParam(word, param) || absl::StrContains(word, variable);
  };
  return std::ranges::any_of(spec.command(), uses_it)
             ? ""
             : absl::StrCat("The command has no {", param,
                            "}, so it finds that parameter only in $", variable,
                            ".");
}

}  // namespace muster
