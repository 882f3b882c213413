#include "common/jobs/default_name.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"

namespace muster {
namespace {

using Words = std::span<const std::string>;

bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool IsScript(const std::string& word) {
  return IsOneOf(Path(word).extension().native(),
                 {".py", ".sh", ".R", ".jl", ".ipynb"}) &&
         word.find_first_of(" \n=") == std::string::npos;
}

// Those that run something else, and the words that say so.
bool IsLauncher(const std::string& word) {
  const std::string name = Path(word).filename();
  return (name.starts_with("python") && !absl::StrContains(name, '_')) ||
         IsOneOf(name, {"accelerate",
                        "accelerate.commands.launch",
                        "bash",
                        "conda",
                        "deepspeed",
                        "env",
                        "exec",
                        "launch",
                        "mamba",
                        "micromamba",
                        "mpiexec",
                        "mpirun",
                        "nice",
                        "nohup",
                        "pdm",
                        "pixi",
                        "poetry",
                        "run",
                        "sh",
                        "srun",
                        "stdbuf",
                        "time",
                        "timeout",
                        "torch.distributed.launch",
                        "torch.distributed.run",
                        "torchrun",
                        "uv",
                        "uvx",
                        "zsh"});
}

// A launcher's options are not all known, so this may be wrong.
bool MayTakeValue(std::string_view flag) {
  return !absl::StrContains(flag, '=') && !flag.starts_with("--no-") &&
         !flag.starts_with("--all-") &&
         !IsOneOf(flag, {"--", "-m", "--module", "-u", "-B", "-O", "-S", "-I",
                         "-q", "--quiet", "--frozen", "--locked", "--offline",
                         "--standalone", "--multi_gpu"});
}

// What a line of shell ends with. What comes before only prepares it.
std::string NameOfLine(const std::string& line);

// Empty if there are only launchers.
std::string ProgramIn(Words words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (i > 0 && i + 1 < words.size() && word.starts_with('-') &&
        !word.starts_with("--") && word.ends_with('c'))
      return words[i - 1].ends_with("sh") ? NameOfLine(words[i + 1]) : "";
    if (word.starts_with('-')) {
      const bool has_more = i + 2 < words.size() && !IsScript(words[i + 1]);
      if (has_more && MayTakeValue(word) && !words[i + 1].starts_with('-')) ++i;
    } else if (!word.empty() && !IsLauncher(word) &&
               word.find_first_of("=$") == std::string::npos &&
               !(i > 0 && absl::ascii_isdigit(word.front()) &&
                 !IsScript(word))) {
      return Path(word).filename();
    }
  }
  return "";
}

// What a variable or an option is set to may be a secret, and names are public.
std::string WithoutValues(std::string_view line) {
  std::string kept;
  char quote = 0;
  bool in_value = false;
  for (const char c : line) {
    if (in_value && (c == quote || (quote == 0 && (c == '"' || c == '\'')))) {
      quote = quote == 0 ? c : '\0';
    } else if (in_value && quote == 0 && absl::StrContains(" \t\n;&|", c)) {
      in_value = false;
    }
    if (!in_value) kept += c;
    in_value |= c == '=';
  }
  return kept;
}

std::string NameOfLine(const std::string& line) {
  constexpr size_t kLongestLineRead = 4096;
  std::string name;
  const std::string joined = WithoutValues(absl::StrReplaceAll(
      line.substr(0, line.size() > kLongestLineRead
                         ? line.rfind(' ', kLongestLineRead) + 1
                         : line.size()),
      {{"\\\n", " "}, {"\\ ", "_"}}));
  for (const std::string_view statement :
       absl::StrSplit(joined, absl::ByAnyChar(";&\n"))) {
    // A nested shell's line loses its quotes, and is read as words.
    std::vector<std::string> words =
        absl::StrSplit(statement.substr(0, statement.find_first_of("|><#")),
                       absl::ByAnyChar(" \t'\"()\\"), absl::SkipEmpty());
    if (words.empty() || absl::ascii_isdigit(words[0].front()) ||
        IsOneOf(words[0], {".", "cd", "do", "done", "echo", "else", "exit",
                           "export", "fi", "for", "if", "module", "set",
                           "source", "then", "until", "wait", "while"}))
      continue;
    std::string program = ProgramIn(words);
    if (!program.empty() && (IsScript(program) || !IsScript(name)))
      name = std::move(program);
  }
  return name;
}

}  // namespace

std::string DefaultName(Words command) {
  const std::string program = ProgramIn(command);
  // As for an interpreter that is not known.
  if (const auto script = std::ranges::find_if(command, IsScript);
      script != command.end() && !IsScript(program) &&
      std::ranges::count(command.begin(), script, "-m") == 0)
    return Path(*script).filename();
  return program.empty() ? Path(command.front()).filename().native() : program;
}

}  // namespace muster
