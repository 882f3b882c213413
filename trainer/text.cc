#include "trainer/text.h"

#include <algorithm>
#include <iomanip>

namespace muster::trainer {
namespace {

// Of the character that the text begins with; 0 if that is not UTF-8.
size_t CharacterBytes(std::string_view text) {
  const auto byte = [&](size_t i) {
    return i < text.size() ? static_cast<uint8_t>(text[i]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // These exclude overlong forms, surrogates, and what is past U+10FFFF.
  const int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

}  // namespace

std::string Fixed(double number, int decimals) {
  return Concat(std::fixed, std::setprecision(decimals), number);
}

std::string Percent(double part, int decimals) {
  return Fixed(100 * part, decimals) + "%";
}

std::string Count(int64_t count, std::string_view noun) {
  return Concat(count, " ", noun,
                count == 1            ? ""
                : noun.ends_with('s') ? "es"
                                      : "s");
}

std::string ListSome(const std::vector<std::string>& items, size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), most); ++i)
    text += (i == 0 ? "" : ", ") + items[i];
  return items.size() > most
             ? Concat(text, " and ", items.size() - most, " more")
             : text;
}

std::string AsciiLower(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return text;
}

bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::vector<std::string> WordsIn(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char c : AsciiLower(std::string(name))) {
    if (c >= 'a' && c <= 'z') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

std::string ValidUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = CharacterBytes(text);
    valid += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string Printable(std::string_view text) {
  std::string safe;
  for (const char c : ValidUtf8(text)) {
    const auto byte = static_cast<uint8_t>(c);
    if (safe.ends_with('\xc2') && byte < 0xa0) {  // U+0080 to U+009F.
      safe.back() = '?';
    } else {
      safe += byte < 0x20 || byte == 0x7f ? '?' : c;
    }
  }
  return safe;
}

}  // namespace muster::trainer
