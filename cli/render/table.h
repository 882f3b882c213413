#ifndef MUSTER_CLI_RENDER_TABLE_H_
#define MUSTER_CLI_RENDER_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "cli/render/console.h"

namespace muster::cli {

struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): a row reads as a list of texts.
  Cell(std::string_view text, Colour colour = Colour::kNone);
  Cell(const std::string& text) : Cell(std::string_view(text)) {}
  Cell(const char* text) : Cell(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;  // With control characters made harmless.
  Colour colour;
};

using Table = std::vector<std::vector<Cell>>;

// Aligns the columns as a terminal shows them, wide scripts included.
std::string RenderTable(const Table& rows);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_TABLE_H_
