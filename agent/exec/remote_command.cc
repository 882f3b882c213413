#include "agent/exec/remote_command.h"

#include <map>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace muster::agent {
namespace {

using Words = std::span<const std::string>;
using Letters = std::multimap<char, std::string>;

// Takes the options from the front. False if one is in neither list.
bool TakeOptions(std::string_view plain, std::string_view with_value,
                 Words& words, Letters& options) {
  while (!words.empty() && words.front().starts_with('-')) {
    std::string_view rest = std::string_view(words.front()).substr(1);
    words = words.subspan(1);
    if (rest == "-") break;
    for (; !rest.empty() && absl::StrContains(plain, rest.front());
         rest.remove_prefix(1))
      options.emplace(rest.front(), "");
    if (rest.empty()) continue;
    if (!absl::StrContains(with_value, rest.front()) ||
        (rest.size() == 1 && words.empty()))
      return false;
    options.emplace(rest.front(),
                    rest.size() == 1 ? words.front() : rest.substr(1));
    if (rest.size() == 1) words = words.subspan(1);
  }
  return true;
}

std::string WithoutUser(std::string_view host) {
  return std::string(host.substr(host.rfind('@') + 1));
}

}  // namespace

std::optional<RemoteCommand> ReadSshLine(Words words) {
  Letters options;
  const auto take = [&] {
    return TakeOptions("46aACknqTvxXY", "cFilmop", words, options);
  };
  if (!take() || words.empty()) return std::nullopt;
  const std::string host = WithoutUser(words.front());
  words = words.subspan(1);
  if (!take() || words.empty()) return std::nullopt;
  return RemoteCommand{.parts = {{host, absl::StrJoin(words, " ")}},
                       .passes_input = !options.contains('n')};
}

std::optional<RemoteCommand> ReadPdshLine(Words words) {
  Letters options;
  if (!TakeOptions("bNS", "flRtw", words, options) || words.empty() ||
      !options.contains('w'))
    return std::nullopt;
  RemoteCommand command = {.labels_output = !options.contains('N'),
                           .keeps_status = options.contains('S')};
  const std::string line = absl::StrJoin(words, " ");
  for (const auto& [letter, hosts] : options) {
    if (letter != 'w') continue;
    for (const std::string_view word :
         absl::StrSplit(hosts, ',', absl::SkipEmpty())) {
      const std::string host = WithoutUser(word);
      const std::string place = absl::StrCat(command.parts.size());
      command.parts.push_back(
          {host, absl::StrReplaceAll(
                     line, {{"%h", host}, {"%n", place}, {"%%", "%"}})});
    }
  }
  if (command.parts.empty()) return std::nullopt;
  return command;
}

}  // namespace muster::agent
