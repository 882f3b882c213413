#include "common/base/secrets.h"

#include <algorithm>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr std::string_view kBlanks = " \t";
// So few bytes tell nothing, and holding them back would delay prompts.
constexpr size_t kShortestHeldStart = 4;
constexpr size_t kLongestValueBytes = 64 * kKiB;
constexpr size_t kMostValuesBytes = kMiB;

bool IsNumber(std::string_view text) {
  double number = 0;
  return absl::SimpleAtod(text, &number);
}

size_t Find(std::string_view text, std::string_view value, size_t from = 0) {
  const void* found = memmem(text.data() + from, text.size() - from,
                             value.data(), value.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<const char*>(found) - text.data();
}

// Secrets may overlap, so all are looked for in the text as it was.
void MaskWhere(
    const std::set<std::string>& values, std::string& text,
    absl::FunctionRef<bool(std::string_view value, size_t at)> wanted) {
  std::vector<std::pair<size_t, size_t>> spans;
  for (const std::string& value : values) {
    for (size_t at = Find(text, value); at != std::string::npos;
         at = Find(text, value, at + value.size())) {
      if (wanted(value, at)) spans.emplace_back(at, value.size());
    }
  }
  for (const auto& [at, length] : spans)
    std::replace_if(
        &text[at], &text[at] + length,
        [](char c) { return c != '\n' && c != '\r'; }, '*');
}

bool HasPasswordInAddress(std::string_view value) {
  const size_t scheme = value.find("://");
  if (scheme == std::string_view::npos) return false;
  value.remove_prefix(scheme + 3);
  value = value.substr(0, value.find('/'));
  const size_t at = value.rfind('@');
  return at != std::string_view::npos && value.find(':') < at;
}

// Reads one file. Its rules are those that the usual dotenv libraries share.
class EnvFileReader {
 public:
  EnvFileReader(std::string_view text,
                std::map<std::string, std::string>& variables)
      : text_(text), rest_(text), variables_(variables) {}

  absl::Status Run() {
    while (!(rest_ = absl::StripLeadingAsciiWhitespace(rest_)).empty()) {
      const std::string_view before =
          text_.substr(0, text_.size() - rest_.size());
      const absl::Status read =
          rest_.starts_with('#') ? EndLine() : ReadEntry();
      if (!read.ok())
        return At(absl::StrCat("line ", std::ranges::count(before, '\n') + 1),
                  read);
    }
    return absl::OkStatus();
  }

 private:
  void SkipBlanks() {
    rest_.remove_prefix(
        std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
  }

  std::string_view TakeUntil(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  absl::Status EndLine() {
    SkipBlanks();
    const std::string_view left = TakeUntil("\n");
    return left.empty() || left.starts_with('#')
               ? absl::OkStatus()
               : absl::InvalidArgumentError(
                     "something follows the closing quote; put the whole value "
                     "in one pair of quotes");
  }

  absl::Status ReadEntry() {
    if (absl::ConsumePrefix(&rest_, "export ")) SkipBlanks();
    const std::string name(TakeUntil("= \t\n"));
    SkipBlanks();
    const auto plain = [](char c) {
      return absl::ascii_isalnum(c) || c == '_';
    };
    if (name.empty() || !std::ranges::all_of(name, plain) ||
        !absl::ConsumePrefix(&rest_, "="))
      return absl::InvalidArgumentError(
          "it is not of the form NAME=VALUE, with a name of letters, digits "
          "and underscores; mend it, or begin it with #");
    const std::string_view unskipped = rest_;
    SkipBlanks();
    std::string value;
    if (absl::ConsumePrefix(&rest_, "'")) {
      ASSIGN_OR_RETURN(value, ReadQuoted('\''));
    } else if (absl::ConsumePrefix(&rest_, "\"")) {
      ASSIGN_OR_RETURN(value, ReadQuoted('"'));
      ASSIGN_OR_RETURN(value, Expanded(value));
    } else {
      rest_ = unskipped;
      std::string_view line = TakeUntil("\n");
      line = line.substr(0, std::min(line.find(" #"), line.find("\t#")));
      ASSIGN_OR_RETURN(value, Expanded(absl::StripAsciiWhitespace(line)));
    }
    // A few lines that name each other could otherwise fill the memory.
    if ((bytes_ += value.size()) > kMostValuesBytes)
      return absl::InvalidArgumentError(absl::StrCat(
          "the values so far are longer than ", FormatSize(kMostValuesBytes)));
    variables_[name] = std::move(value);
    return EndLine();
  }

  absl::StatusOr<std::string> ReadQuoted(char quote) {
    constexpr std::string_view kEscaped = "\"\\nrt";
    constexpr std::string_view kMeant = "\"\\\n\r\t";
    std::string value;
    for (; !rest_.empty() && rest_.front() != quote; rest_.remove_prefix(1)) {
      const size_t escape = quote == '"' && rest_.size() > 1 && rest_[0] == '\\'
                                ? kEscaped.find(rest_[1])
                                : std::string_view::npos;
      if (escape != std::string_view::npos) rest_.remove_prefix(1);
      value +=
          escape == std::string_view::npos ? rest_.front() : kMeant[escape];
    }
    if (rest_.empty())
      return absl::InvalidArgumentError("a quote is opened and never closed");
    rest_.remove_prefix(1);
    return value;
  }

  // Fills in ${NAME} and ${NAME:-default} from the lines above.
  absl::StatusOr<std::string> Expanded(std::string_view value) const {
    std::string whole;
    while (whole.size() <= kLongestValueBytes) {
      const size_t open = value.find("${");
      const size_t close = value.find('}', open);
      if (close == std::string_view::npos) break;
      const std::string_view inner = value.substr(open + 2, close - open - 2);
      const size_t fallback = inner.find(":-");
      const auto known =
          variables_.find(std::string(inner.substr(0, fallback)));
      if (known == variables_.end() && fallback == std::string_view::npos)
        return absl::InvalidArgumentError(
            "its ${...} names a variable that no line above sets; write the "
            "value out, or put it in single quotes to keep it as it is");
      absl::StrAppend(&whole, value.substr(0, open),
                      known == variables_.end() ? inner.substr(fallback + 2)
                                                : known->second);
      value.remove_prefix(close + 1);
    }
    if (whole.append(value).size() > kLongestValueBytes)
      return absl::InvalidArgumentError(absl::StrCat(
          "its value is longer than ", FormatSize(kLongestValueBytes)));
    return whole;
  }

  const std::string_view text_;
  std::string_view rest_;
  size_t bytes_ = 0;
  std::map<std::string, std::string>& variables_;
};

}  // namespace

bool LooksLikeCredential(std::string_view name, std::string_view value) {
  if (HasPasswordInAddress(value)) return true;
  if (value.size() < SecretFinder::kShortestValue || value.starts_with('/') ||
      value.starts_with("~/"))
    return false;
  const std::string upper = absl::AsciiStrToUpper(name);
  for (const std::string_view word : absl::StrSplit(upper, '_')) {
    for (const char* ending :
         {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "APIKEY", "CREDENTIAL",
          "CREDENTIALS", "WEBHOOK"}) {
      if (word.ends_with(ending)) return !IsNumber(value);
    }
    if (word == "KEY" || word == "PASS" || word == "PAT" || word == "AUTH")
      return !IsNumber(value);
  }
  return false;
}

absl::Status ParseEnvFile(std::string_view text,
                          std::map<std::string, std::string>& variables) {
  absl::ConsumePrefix(&text, "\xef\xbb\xbf");
  if (!IsUtf8(text) || absl::StrContains(text, '\0'))
    return absl::InvalidArgumentError(
        "it is not UTF-8 text; save it in that encoding");
  const std::string lines =
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  return EnvFileReader(lines, variables).Run();
}

void SecretFinder::Add(std::string_view value) {
  const auto add = [&](std::string_view form) {
    form = absl::StripAsciiWhitespace(form);
    if (form.size() < kShortestValue) return;
    values_.emplace(form);
    reach_ = std::max(reach_, std::ssize(form));
  };
  // Line by line, since programs indent and escape the lines of a key.
  for (const std::string_view line : absl::StrSplit(value, '\n')) {
    add(line);
    add(absl::StrReplaceAll(line, {{"\\", "\\\\"}, {"\"", "\\\""}}));
  }
  if (HasPasswordInAddress(value)) {
    const size_t colon = value.find(':', value.find("://") + 3);
    add(value.substr(colon + 1, value.find('@', colon) - colon - 1));
  }
}

void SecretFinder::Mask(std::string& text) const {
  MaskWhere(values_, text, [](std::string_view, size_t) { return true; });
}

void SecretFinder::MaskStrings(std::string& text) const {
  MaskWhere(values_, text, [&](std::string_view value, size_t at) {
    const size_t quote = text.find('"', at + value.size());
    return !IsNumber(value) &&
           (quote == std::string::npos || text[quote + 1] != ':');
  });
}

bool SecretFinder::IsIn(std::string_view text) const {
  return std::ranges::any_of(values_, [&](const std::string& value) {
    return Find(text, value) != std::string_view::npos && !IsNumber(value);
  });
}

size_t SecretFinder::UnfinishedBytes(std::string_view text) const {
  size_t most = 0;
  for (const std::string_view value : values_) {
    const std::string_view tail =
        text.substr(text.size() - std::min(text.size(), value.size() - 1));
    const std::string_view start = value.substr(0, kShortestHeldStart);
    size_t at = tail.find(start);
    while (at != std::string_view::npos && !value.starts_with(tail.substr(at)))
      at = tail.find(start, at + 1);
    if (at != std::string_view::npos) most = std::max(most, tail.size() - at);
  }
  return most;
}

void MaskServerTokens(std::string& text) {
  constexpr std::string_view kBefore = "token=";
  constexpr size_t kFewestDigits = 32;
  for (size_t at = Find(text, kBefore); at != std::string::npos;
       at = Find(text, kBefore, at)) {
    at += kBefore.size();
    const size_t end =
        std::min(text.find_first_not_of("0123456789abcdef", at), text.size());
    if (end - at >= kFewestDigits || end == text.size())
      text.replace(at, end - at, end - at, '*');
  }
}

}  // namespace muster
