#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "cli/verbs/verbs.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/jobs/job_spec.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

// What is typed is not shown.
std::string AskTerminal(const std::string& name, termios modes) {
  Note(absl::StrCat("Paste the value of ", name, ", and press Enter."));
  const termios before = modes;
  modes.c_lflag &= ~ECHO;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  std::string value;
  std::getline(std::cin, value);
  tcsetattr(STDIN_FILENO, TCSANOW, &before);
  return value;
}

absl::StatusOr<std::string> ReadSecret(const std::string& name) {
  std::string value = GetEnv(name.c_str());
  if (!value.empty()) return value;
  if (termios modes = {}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    value = AskTerminal(name, modes);
  } else {
    value.resize(kMiB);
    value.resize(std::cin.read(value.data(), kMiB).gcount());
    value =
        std::string(absl::StripSuffix(absl::StripSuffix(value, "\n"), "\r"));
  }
  if (!value.empty()) return value;
  return absl::InvalidArgumentError(
      absl::StrCat("the secret is empty; set the variable ", name,
                   ", or give the value on standard input"));
}

}  // namespace

absl::StatusOr<int> SecretsVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[list] [OPTIONS]", "set NAME", "remove NAME"},
           .summary = "Lists the names of your secrets. `set` stores your "
                      "variable NAME, or else standard input, for those of "
                      "your jobs that are given --secret NAME. Nothing gives a "
                      "value back.",
           .options = {JsonOption(json)},
           .examples = {"muster secrets set HF_TOKEN < token.txt",
                        "muster run --secret HF_TOKEN -- python train.py"}}));
  if (arguments.operands.size() > 2)
    return absl::InvalidArgumentError(
        "give only the secret's name; its value is taken from your "
        "environment, or from standard input");
  ASSIGN_OR_RETURN(const auto order,
                   invocation.ActionAndName(arguments, {"set", "remove"}));
  const auto& [action, name] = order;
  if (!action.empty()) RETURN_IF_ERROR(CheckSecretName(name));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (action == "set") {
    ASSIGN_OR_RETURN(const std::string value, ReadSecret(name));
    RETURN_IF_ERROR(client.SetSecret(name, value));
    return EXIT_SUCCESS;
  }
  if (action == "remove") {
    RETURN_IF_ERROR(client.DeleteSecret(name));
    return EXIT_SUCCESS;
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, client.ListSecrets());
  if (json) return Finish(nlohmann::json(names).dump(2) + "\n");
  std::string lines;
  for (const std::string& stored : names) absl::StrAppend(&lines, stored, "\n");
  return Finish(lines);
}

}  // namespace muster::cli
