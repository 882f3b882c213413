#include "scheduler/logs/events.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/capped_log.h"
#include "common/base/status.h"

namespace muster::scheduler {

absl::Status ReadEvents(
    const Path& log, bool complete,
    absl::FunctionRef<absl::Status(const absl::StatusOr<Event>&)> visit) {
  std::string line;
  int64_t line_number = 0;
  const auto end_line = [&](bool report_error) {
    ++line_number;
    const std::string text = std::exchange(line, {});
    if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
    const absl::StatusOr<Event> event = ParseEvent(text);
    if (event.ok()) return visit(event);
    return report_error
               ? visit(At(absl::StrCat("line ", line_number, " was skipped"),
                          event.status()))
               : absl::OkStatus();
  };
  for (int64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const LogPiece piece, ReadCappedLog(log, offset, kMiB));
    if (piece.bytes.empty()) return end_line(complete);
    if (piece.offset != offset) {
      line.clear();
      RETURN_IF_ERROR(visit(absl::OutOfRangeError(absl::StrCat(
          FormatSize(piece.offset - offset), " were dropped after line ",
          line_number, ", since the file outgrew the log limit"))));
    }
    offset = piece.offset + std::ssize(piece.bytes);
    for (std::string_view rest = piece.bytes; !rest.empty();) {
      const size_t newline = rest.find('\n');
      if (std::ssize(line) <= kMaxEventLineBytes)
        line += rest.substr(0, newline);
      if (newline == std::string_view::npos) break;
      rest.remove_prefix(newline + 1);
      RETURN_IF_ERROR(end_line(/*report_error=*/true));
    }
  }
}

}  // namespace muster::scheduler
