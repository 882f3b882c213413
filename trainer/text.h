#ifndef MUSTER_TRAINER_TEXT_H_
#define MUSTER_TRAINER_TEXT_H_

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace muster::trainer {

template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

std::string Fixed(double number, int decimals);
// 0.5 is "50.00%".
std::string Percent(double part, int decimals = 2);
// "1 image", "2 images"
std::string Count(int64_t count, std::string_view noun);
// "a, b and 3 more"
std::string ListSome(const std::vector<std::string>& items, size_t most);
std::string AsciiLower(std::string text);
bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words);
// Its runs of letters, in lower case: "Seg_train2" has "seg" and "train".
std::vector<std::string> WordsIn(std::string_view name);

// With U+FFFD for each byte that is not UTF-8, as a file's name may have.
std::string ValidUtf8(std::string_view text);
// That, and with '?' for each control character: safe for a terminal.
std::string Printable(std::string_view text);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_TEXT_H_
