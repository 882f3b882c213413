// Results go to standard output; progress and notes go to standard error.

#ifndef MUSTER_CLI_RENDER_CONSOLE_H_
#define MUSTER_CLI_RENDER_CONSOLE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace muster::cli {

// Writes the bytes as they are, at once.
absl::Status Print(std::string_view bytes);

// Whether Print failed only because its reader, such as `head`, has had enough.
bool IsReaderGone(const absl::Status& status);

// Ends the process, quietly and with this status, as soon as that is so.
void ExitWhenReaderLeaves(int exit_status);

// One line on standard error, with control characters made harmless.
void Note(std::string_view text);

// Of the terminal at this descriptor, or 80.
int TerminalColumns(int fd);

enum class Colour : uint8_t {
  kNone = 0,
  kRed = 31,
  kGreen = 32,
  kYellow = 33,
  kCyan = 36
};

// Coloured if standard output is a terminal and NO_COLOR is unset.
std::string Paint(std::string_view text, Colour colour);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_CONSOLE_H_
