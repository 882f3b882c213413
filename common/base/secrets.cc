#include "common/base/secrets.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"

namespace muster {
namespace {

// So few bytes tell nothing, and holding them back would delay prompts.
constexpr size_t kShortestHeldStart = 4;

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
    const std::map<std::string, bool>& values, std::string& text,
    absl::FunctionRef<bool(const std::string& value, size_t at)> wanted) {
  std::vector<std::pair<size_t, size_t>> spans;
  for (const auto& [value, certain] : values) {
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

bool LooksRandom(std::string_view value) {
  constexpr ptrdiff_t kShortestRun = 12;
  for (const auto* run = value.begin(); run != value.end();) {
    const auto* end = std::find_if_not(run, value.end(), absl::ascii_isalnum);
    const ptrdiff_t digits = std::count_if(run, end, absl::ascii_isdigit);
    if (end - run >= 2 * kShortestRun ||
        (end - run >= kShortestRun && digits > 0 && digits < end - run))
      return true;
    run = std::find_if(end, value.end(), absl::ascii_isalnum);
  }
  return false;
}

void SecretFinder::Add(std::string_view value, bool certain) {
  if (!certain && IsNumber(value)) return;  // It would mask a loss by chance.
  const auto add = [&](std::string_view form) {
    form = absl::StripAsciiWhitespace(form);
    if (form.size() < kShortestValue) return;
    values_[std::string(form)] |= certain;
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
  MaskWhere(values_, text, [&](const std::string& value, size_t at) {
    const size_t quote = text.find('"', at + value.size());
    return values_.at(value) && !IsNumber(value) &&
           !std::string_view(text).substr(0, at).ends_with(R"("folder":")") &&
           (quote == std::string::npos || text[quote + 1] != ':');
  });
}

bool SecretFinder::IsIn(std::string_view text) const {
  return std::ranges::any_of(values_, [&](const auto& entry) {
    const auto& [value, certain] = entry;
    return certain && Find(text, value) != std::string_view::npos &&
           !IsNumber(value);
  });
}

bool SecretFinder::MayBeInFile(const Path& path) const {
  constexpr int64_t kBinaryBytes = 16 * kMiB;
  if (std::ranges::count(std::views::values(values_), true) == 0) return false;
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
  if (!file.ok()) return true;
  bool is_text = true;
  for (int64_t offset = 0; is_text || offset < kBinaryBytes; offset += kMiB) {
    const absl::StatusOr<std::string> bytes =
        ReadAt(file->get(), offset, kMiB + reach_, path);
    if (!bytes.ok() || IsIn(*bytes)) return true;
    if (std::ssize(*bytes) <= kMiB) break;
    if (offset == 0) is_text = !absl::StrContains(bytes->substr(0, 4096), '\0');
  }
  return false;
}

size_t SecretFinder::UnfinishedBytes(std::string_view text) const {
  size_t most = 0;
  for (const std::string_view value : std::views::keys(values_)) {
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
