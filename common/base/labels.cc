#include "common/base/labels.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster {

absl::Status CheckPlainName(std::string_view name) {
  const bool plain = std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
  if (plain && !name.empty() && name.size() <= 64 &&
      absl::ascii_isalnum(name.front()))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(name.substr(0, 80)),
                   "' must be 1 to 64 letters, digits, '-', '_' or '.', and "
                   "begin with a letter or a digit"));
}

absl::Status CheckLabels(const Labels& labels) {
  if (labels.size() > kMaxLabels)
    return absl::InvalidArgumentError(
        absl::StrCat("there are more than ", kMaxLabels, " labels"));
  for (const auto& [key, value] : labels) {
    RETURN_IF_ERROR(CheckPlainName(key));
    RETURN_IF_ERROR(At(key, CheckPlainName(value)));
  }
  return absl::OkStatus();
}

absl::Status AddLabel(std::string_view text, Labels& labels) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text), "' is not of the form KEY=VALUE"));
  labels[std::string(text.substr(0, equals))] = text.substr(equals + 1);
  return CheckLabels(labels);
}

std::string FormatLabels(const Labels& labels) {
  return absl::StrJoin(labels, ", ", absl::PairFormatter("="));
}

bool HasAll(const Labels& labels, const Labels& wanted) {
  return std::ranges::includes(labels, wanted);
}

bool NamesModel(std::string_view names, std::string_view model) {
  const std::string text = absl::AsciiStrToLower(model);
  const auto is_within_word = [&](size_t place) {
    return place < text.size() && absl::ascii_isalnum(text[place]);
  };
  for (const std::string_view written :
       absl::StrSplit(names, ',', absl::SkipWhitespace())) {
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(written));
    for (size_t at = text.find(name); at != std::string::npos;
         at = text.find(name, at + 1)) {
      if ((at == 0 || !is_within_word(at - 1)) &&
          !is_within_word(at + name.size()))
        return true;
    }
  }
  return false;
}

}  // namespace muster
