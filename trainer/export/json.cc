#include "trainer/export/json.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iomanip>

#include "trainer/error.h"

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
  if (!line_break.empty()) text += line_break.substr(0, line_break.size() - 2);
  return text + close;
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted +=
        static_cast<unsigned char>(c) < 0x20
            ? Concat("\\u", std::hex, std::setfill('0'), std::setw(4), int{c})
            : std::string(1, c);
  }
  return quoted + '"';
}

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

void WriteWholeFile(const std::filesystem::path& path,
                    std::string_view content) {
  const std::filesystem::path draft = path.native() + ".new";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    std::remove(draft.c_str());  // It may be what fills the disk.
    throw std::runtime_error(
        Concat("cannot write ", path.native(), ": ", cause));
  }
  std::filesystem::rename(draft, path);
}

}  // namespace muster::trainer
