#include "common/base/env_file.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr size_t kLongestValueBytes = 64 * kKiB;
constexpr size_t kMostValuesBytes = kMiB;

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
    bytes_ += value.size();
    if (bytes_ > kMostValuesBytes)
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

absl::Status ParseEnvFile(std::string_view text,
                          std::map<std::string, std::string>& variables) {
  if (!IsUtf8(text) || absl::StrContains(text, '\0'))
    return absl::InvalidArgumentError(
        "it is not UTF-8 text; save it in that encoding");
  const std::string lines =
      absl::StrReplaceAll(AsUnixText(text), {{"\r", "\n"}});
  return EnvFileReader(lines, variables).Run();
}

}  // namespace muster
