#include "cli/verbs/invocation.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/input_source.h"

namespace muster::cli {
namespace {

// Its actions and its options, a line each.
std::string Completions(const CommandLine& command_line) {
  std::string words;
  for (const std::string& usage : command_line.usages) {
    for (const std::string_view word :
         absl::StrSplit(std::string_view(usage).substr(0, usage.find(' ')),
                        absl::ByAnyChar("[|]"), absl::SkipEmpty())) {
      if (absl::ascii_islower(word.front()))
        absl::StrAppend(&words, word, "\n");
    }
  }
  for (const Option& option : command_line.options)
    absl::StrAppend(&words, "--", option.name, "\n");
  return words + "--help\n";
}

}  // namespace

absl::StatusOr<Arguments> Invocation::Parse(CommandLine command_line) {
  command_line.options.insert(
      command_line.options.end(),
      {{"cluster", "NAME",
        "One of `muster clusters`. Default: $MUSTER_CLUSTER, or the current "
        "one.",
        Into(flags_.name)},
       {"address", "HOST:PORT,...",
        "The scheduler, and any standby. Default: $MUSTER_ADDRESS, or the "
        "saved one.",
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
  if (words_.size() == 1 && words_.front() == kCompletionFlag)
    std::_Exit(Print(Completions(command_line)).ok() ? EXIT_SUCCESS
                                                     : kExitFailure);
  absl::StatusOr<Arguments> arguments = muster::Parse(command_line, words_);
  if (arguments.ok() && arguments->wants_help)
    std::_Exit(Print(Help(command_line)).ok() ? EXIT_SUCCESS : kExitFailure);
  return arguments;
}

bool Invocation::KnowsCluster() const {
  return !flags_.name.empty() || !GetEnv("MUSTER_CLUSTER").empty() ||
         Exists(SettingsPath()) || ResolveSettings(flags_).ok();
}

absl::StatusOr<Client> Invocation::Connect() const {
  if (client_) return *client_;
  ASSIGN_OR_RETURN(const Settings settings, ResolveSettings(flags_));
  ASSIGN_OR_RETURN(client_, Client::Connect(settings, Note));
  return *client_;
}

absl::StatusOr<int64_t> Invocation::ResolveJob(std::string_view word) const {
  ASSIGN_OR_RETURN(const JobReference job, ParseJobReference(word, {}));
  if (job.name.empty()) return job.id;
  ASSIGN_OR_RETURN(const Client client, Connect());
  return client.FindJob(job.name);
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
    ASSIGN_OR_RETURN(ids.emplace_back(), ResolveJob(operand));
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
  if (words.size() == 1 && words[0] == "list")
    return std::pair<std::string, std::string>();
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

Option ExpiresOption(std::optional<absl::Duration>& life, std::string help) {
  return {"expires", "DURATION", std::move(help),
          ParsedInto(life, ParseDuration)};
}

absl::StatusOr<int> Finish(std::string_view result) {
  RETURN_IF_ERROR(Print(result));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
