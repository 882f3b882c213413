#include "trainer/export/json.h"

#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

// `line_break` is a newline and the items' indentation, or empty for one line.
std::string Join(char open, const std::vector<std::string>& items,
                 std::string_view line_break, char close) {
  std::string text(1, open);
  for (const std::string& item : items) {
    if (text.size() > 1) text += line_break.empty() ? ", " : ",";
    text.append(line_break).append(item);
  }
  if (!line_break.empty() && !items.empty())
    text += line_break.substr(0, line_break.size() - 2);
  return text + close;
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : ValidUtf8(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted +=
        static_cast<unsigned char>(c) < 0x20
            ? Concat("\\u", std::hex, std::setfill('0'), std::setw(4), int{c})
            : std::string(1, c);
  }
  return quoted + '"';
}

std::string JsonInteger(int64_t number) { return std::to_string(number); }

std::string JsonNumber(double number) {
  if (!std::isfinite(number)) return "null";
  std::array<char, 32> text = {};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string JsonArray(const std::vector<std::string>& items,
                      std::string_view line_break) {
  return Join('[', items, line_break, ']');
}

std::string JsonObject(const JsonMembers& members,
                       std::string_view line_break) {
  std::vector<std::string> items;
  items.reserve(members.size());
  for (const auto& [name, value] : members)
    items.push_back(JsonString(name) + ": " + value);
  return Join('{', items, line_break, '}');
}

}  // namespace muster::trainer
