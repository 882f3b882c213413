#include "cli/import/azure_command.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Follows a shell's quoting through a line.
class Quoting {
 public:
  // ' or " inside those quotes, # in a comment, and otherwise (.
  char state() const { return open_.back(); }

  void Read(char c) {
    const char before = before_;
    before_ = c;
    if (escaped_) {
      escaped_ = false;
      before_ = '\\';
    } else if (state() == '\'' || state() == '#') {
      if (c == (state() == '#' ? '\n' : '\'')) open_.pop_back();
    } else if (c == '\\') {
      escaped_ = true;
    } else if (state() == '"') {
      if (c == '"') open_.pop_back();
      if (c == '(' && before == '$') open_.push_back(c);
    } else if (c == '"' || c == '\'' || c == '(' ||
               (c == '#' && absl::ascii_isspace(before))) {
      open_.push_back(c);
    } else if (c == ')' && open_.size() > 1) {
      open_.pop_back();
    }
  }

 private:
  std::string open_ = "(";
  char before_ = '\n';
  bool escaped_ = false;
};

std::string SpellBinding(const Binding& binding, char state) {
  if (binding.variable.empty()) return binding.text;
  if (state == '"')
    return absl::StrCat("${", binding.variable, "}", binding.text);
  const char* outer = state == '\'' ? "'" : "";
  return absl::StrCat(outer, "\"$", binding.variable, "\"", outer,
                      binding.text);
}

// If the script ends within a here-document: whether that expands variables.
std::optional<bool> HereDocumentAtEndOf(std::string_view script) {
  std::string_view marker;
  bool expands = false;
  for (size_t end = script.find('\n'); end != kNowhere;
       end = script.find('\n')) {
    std::string_view line = script.substr(0, end);
    script.remove_prefix(end + 1);
    const size_t arrows = line.find("<<");
    if (!marker.empty()) {
      if (absl::StripAsciiWhitespace(line) == marker) marker = {};
    } else if (arrows != kNowhere) {
      line.remove_prefix(
          std::min(line.find_first_not_of("- ", arrows + 2), line.size()));
      expands = line.find_first_of("'\"\\") != 0;
      line.remove_prefix(expands ? 0 : 1);
      if (!line.empty() && absl::ascii_isalpha(line.front()))
        marker = line.substr(0, line.find_first_of("'\" \t;|&>)"));
    }
  }
  return marker.empty() ? std::nullopt : std::optional(expands);
}

// The expression that `text` begins with, braces and all, or "".
std::string_view LeadingExpression(std::string_view text) {
  const size_t end = text.starts_with("${{") ? text.find("}}") : kNowhere;
  return end == kNowhere ? std::string_view() : text.substr(0, end + 2);
}

// A part in $[[...]] stays only if all its expressions have values.
std::string ChooseOptionalParts(std::string_view text,
                                const Bindings& bindings) {
  std::string chosen;
  for (size_t open = text.find("$[["); open != kNowhere;
       open = text.find("$[[")) {
    const size_t close = text.find("]]", open);
    if (close == kNowhere) break;
    const std::string_view part = text.substr(open + 3, close - open - 3);
    bool has_values = true;
    for (size_t at = part.find("${{"); has_values && at != kNowhere;
         at = part.find("${{", at + 1))
      has_values = bindings.contains(
          WholeExpression(LeadingExpression(part.substr(at))));
    chosen += text.substr(0, open);
    if (has_values) chosen += part;
    text.remove_prefix(close + 2);
  }
  return chosen.append(text);
}

// Whether Muster would take what follows a brace for a parameter's name.
bool BeginsWithParam(std::string_view text, const v1::JobSpec& spec) {
  const size_t close = text.substr(0, 65).find('}');
  if (close == kNowhere) return false;
  const std::string name(text.substr(0, close));
  return spec.params().contains(name) ||
         std::ranges::any_of(spec.sweep().parameters(),
                             [&](const v1::Sweep::Parameter& parameter) {
                               return parameter.name() == name;
                             });
}

}  // namespace

std::string WholeExpression(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.empty() || LeadingExpression(text) != text) return "";
  return std::string(
      absl::StripAsciiWhitespace(text.substr(3, text.size() - 5)));
}

absl::StatusOr<std::string> FillCommand(const Field& command,
                                        const Bindings& bindings,
                                        const v1::JobSpec& spec) {
  const std::string chosen = ChooseOptionalParts(command.Text(), bindings);
  std::string_view rest = absl::StripAsciiWhitespace(chosen);
  std::string line;
  Quoting quoting;
  while (!rest.empty()) {
    if (!rest.starts_with("${{")) {
      const char c = rest.front();
      rest.remove_prefix(1);
      // Empty quotes keep the user's own {name} from being filled in.
      const bool shield =
          c == '{' && !line.ends_with('$') && BeginsWithParam(rest, spec);
      line += c;
      quoting.Read(c);
      if (shield) line += quoting.state() == '"' ? "\"\"" : "''";
      continue;
    }
    const std::string_view expression = LeadingExpression(rest);
    if (expression.empty())
      return command.Error("a ${{ is not closed; end it with }}");
    const auto found = bindings.find(WholeExpression(expression));
    if (found == bindings.end()) {
      std::vector<std::string> known;
      for (const auto& [name, binding] : bindings) known.push_back(name);
      return command.Error(
          Printable(expression.substr(0, 80)),
          " has no value; give it one under inputs, outputs or search_space",
          known.empty() ? "" : ", which have ", Printable(ListSome(known, 10)));
    }
    if (const std::optional<bool> expands = HereDocumentAtEndOf(line)) {
      // There, quotes are text.
      const Binding& binding = found->second;
      const bool is_plain = binding.text.find_first_of("'\"\\$`") == kNowhere;
      if (!is_plain || (!*expands && !binding.variable.empty()))
        return command.Error(
            Printable(expression.substr(0, 80)),
            " cannot be filled in within this here-document; assign it to a "
            "variable before, and write $NAME in a document whose marker has "
            "no quotes");
      line += SpellBinding(binding, '"');
    } else {
      line += SpellBinding(found->second, quoting.state());
    }
    quoting.Read('x');
    rest.remove_prefix(expression.size());
  }
  return line;
}

}  // namespace muster::cli
