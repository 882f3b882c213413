#ifndef MUSTER_CLI_VERBS_INVOCATION_H_
#define MUSTER_CLI_VERBS_INVOCATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/options/command_line.h"

namespace muster::cli {

// Alone, it prints the words that a shell may complete to.
inline constexpr std::string_view kCompletionFlag = "--complete";

// One use of one verb.
class Invocation {
 public:
  Invocation(std::string verb, std::vector<std::string> words)
      : verb_(std::move(verb)), words_(std::move(words)) {}

  // Reads the words; for --help, prints it and exits. Parse adds the options
  // that say which cluster is meant.
  absl::StatusOr<Arguments> Parse(CommandLine command_line);
  absl::StatusOr<Arguments> ParseLocal(CommandLine command_line);

  // Whether an option, a variable or a sign-in says which cluster is meant.
  bool KnowsCluster() const;
  absl::StatusOr<Client> Connect() const;
  // As they were given.
  const Settings& flags() const { return flags_; }

  // An id, `last`, or the name of one of the user's jobs.
  absl::StatusOr<int64_t> ResolveJob(std::string_view word) const;
  // The operands as such jobs: one or more, or exactly one.
  absl::StatusOr<std::vector<int64_t>> JobIds(const Arguments& arguments) const;
  absl::StatusOr<int64_t> JobId(const Arguments& arguments) const;
  // The first operand, which is taken out of `arguments`.
  absl::StatusOr<int64_t> TakeJobId(Arguments& arguments) const;
  // For `VERB [ACTION NAME]`, with one of `actions`. Both are empty without
  // operands, and for `list`.
  absl::StatusOr<std::pair<std::string, std::string>> ActionAndName(
      const Arguments& arguments,
      const std::vector<std::string>& actions) const;
  absl::Status AtMost(size_t count, const Arguments& arguments) const;

 private:
  const std::string verb_;
  const std::vector<std::string> words_;
  Settings flags_;
  mutable std::optional<Client> client_;
};

Option JsonOption(bool& json);
Option ExpiresOption(std::optional<absl::Duration>& life, std::string help);

// Prints a verb's result, and gives its exit status.
absl::StatusOr<int> Finish(std::string_view result);

}  // namespace muster::cli

#endif  // MUSTER_CLI_VERBS_INVOCATION_H_
