#include "common/jobs/command.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/params.h"
#include "common/base/text.h"
#include "common/jobs/param_spec.h"

namespace muster {
namespace {

// The braces of a parameter do not count.
bool HasShellSyntax(std::string_view line) {
  constexpr char kSyntax[] = "|&;<>()$`\\\"'*?[]{}~#\t\n";
  for (size_t at = line.find_first_of(kSyntax); at != std::string_view::npos;
       at = line.find_first_of(kSyntax)) {
    const size_t close = line.find('}', at);
    if (line[at] != '{' || close == std::string_view::npos ||
        !CheckVariableName(line.substr(at + 1, close - at - 1)).ok())
      return true;
    line.remove_prefix(close + 1);
  }
  return false;
}

// No program has these names.
bool IsShellsOwn(std::string_view word) {
  constexpr std::string_view kWords[] = {
      "!",      ".",   ":",      "cd",     "command", "eval",  "exec", "exit",
      "export", "set", "source", "ulimit", "umask",   "unset", "wait"};
  return std::ranges::count(kWords, word) > 0;
}

bool IsShellLine(std::span<const std::string> words) {
  return words.size() == 3 && words[0].ends_with("sh") && words[1] == "-c";
}

// `--lr 0.1`, `--lr=0.1`, or Hydra's `lr=0.1`.
struct Setting {
  std::string key;  // Without the dashes, and with `_` between its words.
  size_t word = 0;  // Where the value is, and where in that it begins.
  size_t offset = 0;
};

std::string KeyOf(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of("-+"), name.size()));
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}});
}

bool IsFlag(std::string_view word) {
  double number = 0;
  return word.starts_with('-') && !absl::SimpleAtod(word, &number);
}

std::vector<Setting> SettingsIn(std::span<const std::string> words) {
  std::vector<Setting> settings;
  for (size_t i = 0; i < words.size(); ++i) {
    if (const size_t equals = words[i].find('='); equals != std::string::npos) {
      settings.push_back({KeyOf(words[i].substr(0, equals)), i, equals + 1});
    } else if (IsFlag(words[i]) && i + 1 < words.size() &&
               !IsFlag(words[i + 1])) {
      settings.push_back({KeyOf(words[i]), i + 1, 0});
    }
  }
  return settings;
}

// A line for a shell is taken apart only to look at it.
std::vector<std::string> PlainWords(std::span<const std::string> words) {
  if (!IsShellLine(words)) return {words.begin(), words.end()};
  return absl::StrSplit(words[2], absl::ByAnyChar(" \t\n;'\""),
                        absl::SkipEmpty());
}

// As `lr` does for `optim.lr`, `base_lr` and `learning_rate`.
bool MayStandFor(std::string_view name, std::string_view key) {
  std::string initials;
  for (const std::string_view word :
       absl::StrSplit(key.substr(key.rfind('.') + 1), '_', absl::SkipEmpty()))
    initials += word.front();
  return name == initials ||
         absl::StrContains(
             absl::StrCat("_", absl::StrReplaceAll(key, {{".", "_"}}), "_"),
             absl::StrCat("_", name, "_"));
}

// The keys that pass a parameter to the program: its own name, and those that
// the command has before its braces or its value.
std::set<std::string> KeysOf(const std::string& name, const std::string& value,
                             std::span<const std::string> command) {
  std::set<std::string> keys = {KeyOf(name)};
  const std::vector<std::string> words = PlainWords(command);
  for (const auto& [key, word, offset] : SettingsIn(words)) {
    const std::string_view given = std::string_view(words[word]).substr(offset);
    if (given == absl::StrCat("{", name, "}") ||
        (given == value && MayStandFor(KeyOf(name), key)))
      keys.insert(key);
  }
  return keys;
}

// Programs go by the last of a repeated flag.
std::optional<Setting> LastOf(const std::set<std::string>& keys,
                              std::span<const std::string> words) {
  std::optional<Setting> last;
  for (const Setting& setting : SettingsIn(words)) {
    if (keys.contains(setting.key)) last = setting;
  }
  return last;
}

bool Mentions(std::span<const std::string> words, const std::string& name) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return MentionsParam(word, name) ||
           absl::StrContains(word,
                             "MUSTER_PARAM_" + absl::AsciiStrToUpper(name));
  });
}

// Has the new words set the parameter, and the old ones run as they did.
void TakeOver(const std::string& name, const std::set<std::string>& keys,
              const Setting& last, std::vector<std::string>& kept,
              std::vector<std::string>& words, std::string& value) {
  const std::string braces = absl::StrCat("{", name, "}");
  for (const auto& [key, word, offset] : SettingsIn(kept)) {
    if (keys.contains(key) && kept[word].substr(offset) == braces)
      kept[word].replace(offset, std::string::npos, value);
  }
  value = words[last.word].substr(last.offset);
  words[last.word].replace(last.offset, std::string::npos, braces);
}

}  // namespace

std::vector<std::string> CommandOfLine(std::string_view line) {
  // Plain words need no shell, and without one errors and signals are the
  // program's own.
  line = absl::StripAsciiWhitespace(line);
  std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (HasShellSyntax(line) ||
      (!words.empty() &&
       (absl::StrContains(words.front(), '=') || IsShellsOwn(words.front()))))
    return {"sh", "-c", std::string(line)};
  return words;
}

absl::Status ChangeCommand(int64_t id, std::vector<std::string> words,
                           v1::JobSpec& spec) {
  const std::vector<std::string> old(spec.command().begin(),
                                     spec.command().end());
  const bool adds =
      !words.empty() &&
      (words.front().starts_with('-') ||
       (absl::StrContains(words.front(), '=') &&
        !absl::StrContains(words.front().substr(0, words.front().find('=')),
                           '/')));
  if (adds && IsShellLine(old))
    return absl::InvalidArgumentError(absl::StrCat(
        "job ", id,
        " ran a line of shell, which added words would not reach; give the "
        "whole command, instead of: ",
        Printable(ShellLine(old))));
  for (const v1::Sweep::Parameter& searched : spec.sweep().parameters()) {
    const std::string& name = searched.name();
    const std::vector<std::string> plain = PlainWords(words);
    const std::optional<Setting> last = LastOf(KeysOf(name, "", old), plain);
    if (last ? !Mentions({&plain[last->word], 1}, name)
             : !adds && Mentions(old, name) && !Mentions(words, name))
      return absl::InvalidArgumentError(absl::StrCat(
          "job ", id, " searches ", name,
          ", and with these words its trials would record values that they do "
          "not use; write {",
          name, "} there, or rerun one of the trials"));
  }
  std::vector<std::string> kept = adds ? old : std::vector<std::string>();
  for (auto [name, value] :
       Params(spec.params().begin(), spec.params().end())) {
    const std::set<std::string> keys = KeysOf(name, value, old);
    const std::vector<std::string> plain = PlainWords(words);
    const std::optional<Setting> last = LastOf(keys, plain);
    if (last && absl::StrContains(plain[last->word], '{')) continue;
    if (last && !IsShellLine(words)) {
      TakeOver(name, keys, *last, kept, words, value);
      (*spec.mutable_params())[name] = value;
    } else if (last &&
               plain[last->word].find_first_of("$`") == std::string::npos) {
      (*spec.mutable_params())[name] = plain[last->word].substr(last->offset);
    } else if (!adds && !Mentions(words, name) &&
               (last || Mentions(old, name) || LastOf(keys, PlainWords(old)))) {
      spec.mutable_params()->erase(name);  // Nothing passes it on any more.
    }
  }
  spec.mutable_command()->Assign(kept.begin(), kept.end());
  spec.mutable_command()->Add(words.begin(), words.end());
  return absl::OkStatus();
}

void PassParam(const std::string& name, const std::string& old_value,
               v1::JobSpec& spec) {
  const std::vector<std::string> words(spec.command().begin(),
                                       spec.command().end());
  if (IsShellLine(words)) return;
  const std::optional<Setting> last =
      LastOf(KeysOf(name, old_value, words), words);
  if (last && words[last->word].substr(last->offset) == old_value)
    spec.mutable_command(static_cast<int>(last->word))
        ->replace(last->offset, std::string::npos,
                  absl::StrCat("{", name, "}"));
}

}  // namespace muster
