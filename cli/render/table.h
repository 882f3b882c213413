#ifndef MUSTER_CLI_RENDER_TABLE_H_
#define MUSTER_CLI_RENDER_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "cli/render/console.h"

namespace muster::cli {

struct Cell {
  // Implicit, so that a row reads as a list of its texts.
  Cell(std::string_view text,
       Colour colour = Colour::kNone);  // NOLINT(google-explicit-constructor)
  Cell(const std::string& text)
      : Cell(std::string_view(text)) {}  // NOLINT(google-explicit-constructor)
  Cell(const char* text)
      : Cell(std::string_view(text)) {}  // NOLINT(google-explicit-constructor)

  std::string text;  // With control characters made harmless.
  Colour colour;
};

using Table = std::vector<std::vector<Cell>>;

// Aligns the columns as a terminal shows them, wide scripts included.
std::string RenderTable(const Table& rows);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_TABLE_H_
