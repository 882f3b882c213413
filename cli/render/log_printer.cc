#include "cli/render/log_printer.h"

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {

absl::Status LogPrinter::Add(const v1::StreamLogsResponse& chunk) {
  if (chunk.data().empty()) return absl::OkStatus();
  if (starts_late_) ends_.try_emplace(chunk.rank(), chunk.offset());
  const int64_t expected = std::exchange(
      ends_[chunk.rank()], chunk.offset() + std::ssize(chunk.data()));
  if (chunk.offset() > expected) {
    Note(absl::StrCat("[muster: ", FormatSize(chunk.offset() - expected),
                      " of rank ", chunk.rank(),
                      "'s output is left out here, since it outgrew the log "
                      "limit; its start and its end are kept]"));
  }
  std::string prefix;
  if (timestamps_)
    prefix = chunk.has_time() ? absl::FormatTime("%Y-%m-%d %H:%M:%S ",
                                                 FromMessage(chunk.time()),
                                                 absl::LocalTimeZone())
                              : "(time not recorded) ";
  if (!one_rank_ && chunk.world_size() > 1)
    absl::StrAppend(&prefix, "[", chunk.rank(), "] ");
  if (prefix.empty()) {
    last_byte_ = chunk.data().back();
    return Print(chunk.data());
  }
  std::string text;
  if (std::exchange(last_rank_, chunk.rank()) != chunk.rank() && IsWithinLine())
    text += last_byte_ = '\n';
  for (const char byte : chunk.data()) {
    // A progress bar redraws its line after a CR, and the prefix with it.
    if (last_byte_ == '\n' || (last_byte_ == '\r' && byte != '\n'))
      text += prefix;
    text += last_byte_ = byte;
  }
  return Print(text);
}

}  // namespace muster::cli
