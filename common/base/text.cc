#include "common/base/text.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "utf8_validity.h"

namespace muster {
namespace {

// Edits between two words, where swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1,
                         previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// The length of the well-formed UTF-8 character that starts `text`, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  return utf8_range::SpanStructurallyValid(
      text.substr(0, std::max(1, std::countl_one(lead))));
}

bool IsControl(std::string_view character) {
  if (character.size() == 1) return absl::ascii_iscntrl(character[0]);
  // U+0080 to U+009F, which some terminals obey too.
  return character[0] == '\xc2' &&
         static_cast<unsigned char>(character[1]) < 0xa0;
}

}  // namespace

std::string Count(int64_t count, std::string_view noun) {
  if (count == 1) return absl::StrCat("1 ", noun);
  return absl::StrCat(count, " ", noun, noun.ends_with('s') ? "es" : "s");
}

std::string ListSome(std::span<const std::string> items, size_t limit) {
  if (items.size() <= limit) return absl::StrJoin(items, ", ");
  return absl::StrCat(absl::StrJoin(items.first(limit), ", "), " and ",
                      items.size() - limit, " more");
}

std::string Nearest(std::string_view word,
                    std::span<const std::string> candidates) {
  constexpr size_t kLongestWord = 64;
  const std::string lower = absl::AsciiStrToLower(word.substr(0, kLongestWord));
  // "time" is nearer to "name", but means "time-limit".
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(lower + "-")) return candidate;
  }
  std::string nearest;
  size_t fewest_edits = 2 + (lower.size() / 4);
  for (const std::string& candidate : candidates) {
    const size_t edits = EditDistance(lower, candidate);
    if (edits < fewest_edits) {
      fewest_edits = edits;
      nearest = candidate;
    }
  }
  if (!nearest.empty() || lower.size() < 3) return nearest;
  // "mem" and "num_gpus" are many edits from their meaning, and plain enough.
  const auto related =
      std::ranges::find_if(candidates, [&](const std::string& candidate) {
        return candidate.starts_with(lower.substr(0, 4)) ||
               absl::StrContains(lower, candidate);
      });
  return related == candidates.end() ? "" : *related;
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  return absl::StripPrefix(text, "\xef\xbb\xbf");
}

std::string AsUnixText(std::string_view text) {
  return absl::StrReplaceAll(WithoutByteOrderMark(text), {{"\r\n", "\n"}});
}

bool IsUtf8(std::string_view text) {
  return utf8_range::IsStructurallyValid(text);
}

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isprint)) return std::string(text);
  std::string printable;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    const std::string_view character =
        text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(character.size());
    if (length > 0 && !IsControl(character)) {
      printable += character;
    } else if (character == "\n") {
      printable += "\\n";
    } else if (character == "\r") {
      printable += "\\r";
    } else if (character == "\t") {
      printable += "\\t";
    } else {
      for (const unsigned char byte : character)
        absl::StrAppendFormat(&printable, "\\x%02x", byte);
    }
  }
  return printable;
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    if (text[i] == '%' && i + 2 < text.size() &&
        absl::HexStringToBytes(text.substr(i + 1, 2), &byte)) {
      decoded += byte;
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

std::string ShellLine(std::span<const std::string> words) {
  return absl::StrJoin(
      words, " ", [](std::string* line, const std::string& word) {
        const bool plain =
            !word.empty() && std::ranges::all_of(word, [](char c) {
              return absl::ascii_isalnum(c) ||
                     absl::StrContains("_-+=/.,:@%", c);
            });
        *line +=
            plain ? word
                  : absl::StrCat(
                        "'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
      });
}

}  // namespace muster
