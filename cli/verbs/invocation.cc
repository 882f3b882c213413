#include "cli/verbs/invocation.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/render/console.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {

absl::StatusOr<Arguments> Invocation::Parse(CommandLine command_line) {
  command_line.options.insert(
      command_line.options.end(),
      {{"address", "HOST:PORT",
        "The scheduler. Default: $MUSTER_ADDRESS, or the saved one.",
        Into(flags_.address)},
       {"token", "TOKEN", "Default: $MUSTER_TOKEN, or the saved one.",
        Into(flags_.token)},
       {"ca-file", "FILE",
        "The authority to trust for TLS. Default: $MUSTER_CA_FILE, or the "
        "saved one.",
        Into(flags_.ca_file)}});
  return ParseLocal(std::move(command_line));
}

absl::StatusOr<Arguments> Invocation::ParseLocal(CommandLine command_line) {
  command_line.program = "muster " + verb_;
  absl::StatusOr<Arguments> arguments = muster::Parse(command_line, words_);
  if (arguments.ok() && arguments->wants_help)
    std::_Exit(Print(Help(command_line)).ok() ? EXIT_SUCCESS : kExitFailure);
  return arguments;
}

absl::StatusOr<Client> Invocation::Connect() const {
  ASSIGN_OR_RETURN(const Settings settings, ResolveSettings(flags_));
  return Client::Connect(settings, Note);
}

absl::StatusOr<std::vector<int64_t>> Invocation::JobIds(
    const Arguments& arguments) const {
  RETURN_IF_ERROR(AtMost(SIZE_MAX, arguments));
  if (arguments.operands.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("say which job, as in `muster ", verb_,
                     " 12`; `muster jobs --all` lists them"));
  std::vector<int64_t> ids;
  for (const std::string& operand : arguments.operands) {
    const absl::StatusOr<int64_t> id = ParseInteger(operand, 1, INT64_MAX);
    if (!id.ok())
      return absl::InvalidArgumentError(
          absl::StrCat("'", operand,
                       "' is not a job's id, which is a number; `muster jobs "
                       "--all` lists them"));
    ids.push_back(*id);
  }
  return ids;
}

absl::StatusOr<int64_t> Invocation::JobId(const Arguments& arguments) const {
  RETURN_IF_ERROR(AtMost(1, arguments));
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids, JobIds(arguments));
  return ids.front();
}

absl::StatusOr<int64_t> Invocation::TakeJobId(Arguments& arguments) const {
  Arguments first;
  if (!arguments.operands.empty()) {
    first.operands = {arguments.operands.front()};
    arguments.operands.erase(arguments.operands.begin());
  }
  return JobId(first);
}

absl::StatusOr<std::pair<std::string, std::string>> Invocation::ActionAndName(
    const Arguments& arguments, const std::vector<std::string>& actions) const {
  const std::vector<std::string>& words = arguments.operands;
  const bool has_action =
      !words.empty() && std::ranges::count(actions, words[0]) > 0;
  if (!has_action && !words.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument '", words[0], "'; a name goes after ",
                     absl::StrJoin(actions, " or ")));
  RETURN_IF_ERROR(AtMost(2, arguments));
  if (!has_action) return std::pair<std::string, std::string>();
  if (words.size() < 2)
    return absl::InvalidArgumentError(absl::StrCat(
        "a name is missing: muster ", verb_, " ", words[0], " NAME"));
  return std::pair(words[0], Printable(words[1]));
}

absl::Status Invocation::AtMost(size_t count,
                                const Arguments& arguments) const {
  if (!arguments.command && arguments.operands.size() <= count)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("unexpected argument '",
                   arguments.command ? "--" : arguments.operands[count],
                   "'; see `muster ", verb_, " --help`"));
}

Option JsonOption(bool& json) {
  return {"json", "", "Print JSON.", Into(json)};
}

absl::StatusOr<int> Finish(std::string_view result) {
  RETURN_IF_ERROR(Print(result));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
