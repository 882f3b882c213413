#include "cli/render/table.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "absl/strings/ascii.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

size_t DisplayWidth(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return text.size();
  static const bool kHasUtf8 = std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr;
  size_t width = 0;
  std::mbstate_t state = {};
  while (!text.empty()) {
    wchar_t character = 0;
    const size_t length =
        kHasUtf8 ? std::mbrtowc(&character, text.data(), text.size(), &state)
                 : 0;
    if (length == 0 || length > text.size()) return width + text.size();
    width += std::max(wcwidth(character), 0);
    text.remove_prefix(length);
  }
  return width;
}

}  // namespace

Cell::Cell(std::string_view text, Colour colour)
    : text(Printable(text)), colour(colour) {}

std::string RenderTable(const Table& rows) {
  std::vector<size_t> widths;
  for (const std::vector<Cell>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], DisplayWidth(row[i].text));
  }
  std::string table;
  for (const std::vector<Cell>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      table += Paint(row[i].text, row[i].colour);
      table.append(widths[i] - DisplayWidth(row[i].text) + 2, ' ');
    }
    table.resize(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

}  // namespace muster::cli
