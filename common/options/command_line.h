// Describes a program's options once, for parsing and for --help.

#ifndef MUSTER_COMMON_OPTIONS_COMMAND_LINE_H_
#define MUSTER_COMMON_OPTIONS_COMMAND_LINE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace muster {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// Takes an option's value. Its error need not name the option.
using OptionSetter = std::function<absl::Status(std::string_view value)>;

struct Option {
  std::string name;  // Without the dashes.
  // How the help calls the value. Empty for a switch, which is set to "true".
  std::string value_name;
  std::string help;
  OptionSetter set;
  char letter = 0;
};

struct CommandLine {
  std::string program = {};              // "muster logs"
  std::vector<std::string> usages = {};  // "ID [OPTIONS]"
  std::string summary;
  std::vector<Option> options = {};
  std::vector<std::string> examples = {};
};

struct Arguments {
  bool wants_help = false;
  std::vector<std::string> operands;
  // What follows "--", if there is one.
  std::optional<std::vector<std::string>> command;
};

// Calls the setters in the order of `words`. Errors are INVALID_ARGUMENT.
absl::StatusOr<Arguments> Parse(const CommandLine& command_line,
                                std::span<const std::string> words);

std::string Help(const CommandLine& command_line);

// Setters that store into a variable, which must outlive the parsing.
OptionSetter Into(std::string& text);
OptionSetter Into(std::filesystem::path& path);
OptionSetter Into(bool& flag);
OptionSetter Into(int& number, int min, int max);
OptionSetter Into(std::optional<int>& number, int min, int max);

// A setter that parses the value and hands it to `store`.
template <typename Parser, typename Store>
OptionSetter Then(Parser parse, Store store) {
  return [=](std::string_view text) {
    const auto parsed = parse(text);
    if (parsed.ok()) store(*parsed);
    return parsed.status();
  };
}

// A setter that stores what `parse` makes of the value.
template <typename Target, typename Parser>
OptionSetter ParsedInto(Target& target, Parser parse) {
  return [&target, parse](std::string_view value) {
    auto parsed = parse(value);
    if (parsed.ok()) target = *parsed;
    return parsed.status();
  };
}

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_COMMAND_LINE_H_
