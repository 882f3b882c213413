#include "common/options/command_line.h"

#include <getopt.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr size_t kHelpWidth = 100;
// What getopt_long returns for an operand, and for the first long option.
constexpr int kOperand = 1;
constexpr int kFirstLongOption = 256;

absl::Status UnknownOption(const CommandLine& command_line,
                           std::string_view word) {
  std::vector<std::string> names = {"help"};
  for (const Option& option : command_line.options) {
    if (word.starts_with("--" + option.name + "=")) {
      return absl::InvalidArgumentError(
          absl::StrCat("--", option.name, " takes no value"));
    }
    names.push_back(option.name);
  }
  word = word.substr(0, word.find('='));
  const std::string nearest = Nearest(
      word.substr(std::min(word.find_first_not_of('-'), word.size())), names);
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown option ", Printable(word),
      nearest.empty()
          ? absl::StrCat("; see `", command_line.program, " --help`")
          : absl::StrCat("; did you mean --", nearest, "?")));
}

// Breaks `text` into lines that all start at column `indent`.
std::string Wrap(std::string_view text, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kHelpWidth;
      wrapped += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    wrapped += word;
    column += word.size();
  }
  return wrapped;
}

std::string Spelling(const Option& option) {
  return absl::StrCat(
      option.letter == 0 ? "" : absl::StrFormat("-%c, ", option.letter), "--",
      option.name, option.value_name.empty() ? "" : " ", option.value_name);
}

// The options in the two forms that getopt_long reads.
struct GetoptTables {
  explicit GetoptTables(const std::vector<Option>& options) {
    for (const Option& option : options) {
      const bool takes_value = !option.value_name.empty();
      const int code = kFirstLongOption + static_cast<int>(names.size());
      names.push_back({option.name.c_str(),
                       takes_value ? required_argument : no_argument, nullptr,
                       code});
      if (option.letter != 0)
        absl::StrAppendFormat(&letters, "%c%s", option.letter,
                              takes_value ? ":" : "");
    }
    names.push_back({"help", no_argument, nullptr, 'h'});
    names.push_back({});
  }

  // "-" keeps operands in place, and ":" tells a missing value apart.
  std::string letters = "-:h";
  std::vector<option> names;
};

}  // namespace

absl::StatusOr<Arguments> Parse(const CommandLine& command_line,
                                std::span<const std::string> words) {
  Arguments arguments;
  const auto dashes = std::ranges::find(words, "--");
  if (dashes != words.end()) arguments.command.emplace(dashes + 1, words.end());
  std::vector<char*> argv = {const_cast<char*>("")};
  for (auto word = words.begin(); word != dashes; ++word)
    argv.push_back(const_cast<char*>(word->c_str()));
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  const std::vector<Option>& options = command_line.options;
  const GetoptTables tables(options);
  optind = 0;
  while (std::max(optind, 1) < argc) {
    const std::string_view word = argv[std::max(optind, 1)];
    const int code = getopt_long(argc, argv.data(), tables.letters.c_str(),
                                 tables.names.data(), nullptr);
    if (code == kOperand) {
      arguments.operands.emplace_back(optarg);
      continue;
    }
    if (code == 'h') {
      arguments.wants_help = true;
      continue;
    }
    if (code == ':')
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(word), " needs a value"));
    const auto option = code >= kFirstLongOption
                            ? options.begin() + (code - kFirstLongOption)
                            : std::ranges::find(options, code, &Option::letter);
    // An abbreviation would change its meaning when an option is added.
    if (option == options.end() ||
        (code >= kFirstLongOption &&
         word.substr(0, word.find('=')) != "--" + option->name)) {
      return UnknownOption(command_line, word);
    }
    const absl::Status status =
        option->set(option->value_name.empty() ? "true" : optarg);
    if (!status.ok())
      return absl::InvalidArgumentError(
          At("--" + option->name, status).message());
  }
  return arguments;
}

std::string Help(const CommandLine& command_line) {
  std::string help;
  for (const std::string& usage : command_line.usages) {
    absl::StrAppend(&help, help.empty() ? "Usage: " : "       ",
                    command_line.program, " ", usage, "\n");
  }
  absl::StrAppend(&help, "\n", Wrap(command_line.summary, 0), "\n");
  size_t width = 0;
  for (const Option& option : command_line.options)
    width = std::max(width, Spelling(option).size());
  if (!command_line.options.empty()) help += "\nOptions:\n";
  for (const Option& option : command_line.options) {
    absl::StrAppendFormat(&help, "  %-*s  %s\n", width, Spelling(option),
                          Wrap(option.help, width + 4));
  }
  if (!command_line.examples.empty()) help += "\nExamples:\n";
  for (const std::string& example : command_line.examples)
    absl::StrAppend(&help, "  ", example, "\n");
  return help;
}

OptionSetter Into(std::string& text) {
  return [&text](std::string_view value) {
    text = value;
    return absl::OkStatus();
  };
}

OptionSetter Into(std::filesystem::path& path) {
  return [&path](std::string_view value) {
    path = value;
    return value.empty() ? absl::InvalidArgumentError("the path is empty")
                         : absl::OkStatus();
  };
}

OptionSetter Into(bool& flag) {
  return [&flag](std::string_view value) {
    if (absl::SimpleAtob(value, &flag)) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(value), "' is neither true nor false"));
  };
}

OptionSetter Into(int& number, int min, int max) {
  return ParsedInto(number, [=](std::string_view value) {
    return ParseInteger(value, min, max);
  });
}

OptionSetter Into(std::optional<int>& number, int min, int max) {
  return ParsedInto(number, [=](std::string_view value) {
    return ParseInteger(value, min, max);
  });
}

}  // namespace muster
