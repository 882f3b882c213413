#include "agent/exec/remote_command.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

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

// Another user stays, so that it names no node.
std::string WithoutUser(std::string_view host, std::string_view own_user) {
  return std::string(absl::StripPrefix(host, absl::StrCat(own_user, "@")));
}

bool LeadsElsewhere(const Letters& options, std::string_view own_user) {
  return std::ranges::any_of(options, [&](const auto& option) {
    const auto& [letter, value] = option;
    const auto sets = [&](std::string_view name) {
      return absl::StartsWithIgnoreCase(value, name);
    };
    return (letter == 'l' && value != own_user) ||
           (letter == 'p' && value != "22") ||
           (letter == 'o' &&
            (sets("port") || sets("proxy") || sets("hostname") ||
             sets("user=") || sets("user ") || sets("localforward") ||
             sets("remoteforward")));
  });
}

}  // namespace

std::optional<RemoteCommand> ReadSshLine(Words words,
                                         std::string_view own_user) {
  Letters options;
  const auto take = [&] {
    return TakeOptions("46aACknqTvxXY", "cFilmop", words, options);
  };
  if (!take() || words.empty()) return std::nullopt;
  const std::string host = WithoutUser(words.front(), own_user);
  words = words.subspan(1);
  if (!take() || words.empty() || LeadsElsewhere(options, own_user))
    return std::nullopt;
  std::string line = absl::StrJoin(words, " ");
  // Their users write paths from the home, where sshd would start them.
  if (line.starts_with("rsync --server") || line.starts_with("git-"))
    line.insert(0, "cd && ");
  return RemoteCommand{.parts = {{host, line}},
                       .passes_input = !options.contains('n')};
}

std::optional<RemoteCommand> ReadPdshLine(Words words,
                                          std::string_view own_user) {
  Letters options;
  if (!TakeOptions("bNS", "flRtw", words, options) || words.empty() ||
      !options.contains('w') || LeadsElsewhere(options, own_user))
    return std::nullopt;
  RemoteCommand command = {.labels_output = !options.contains('N'),
                           .keeps_status = options.contains('S')};
  const std::string line = absl::StrJoin(words, " ");
  for (const auto& [letter, hosts] : options) {
    if (letter != 'w') continue;
    for (const std::string_view word :
         absl::StrSplit(hosts, ',', absl::SkipEmpty())) {
      const std::string host = WithoutUser(word, own_user);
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
