#include "cli/render/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr std::string_view kReaderGone =
    "the reader of standard output has left";

void WriteToStderr(std::string_view text) {
  WriteAll(STDERR_FILENO, text, "standard error").IgnoreError();
}

}  // namespace

absl::Status Print(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno ==
               EAGAIN) {  // Whoever shares the descriptor made it non-blocking.
      pollfd output = {STDOUT_FILENO, POLLOUT, 0};
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      return absl::AbortedError(
          errno == EPIPE ? kReaderGone
                         : ErrnoError("write to", "standard output").message());
    }
  }
  return absl::OkStatus();
}

bool IsReaderGone(const absl::Status& status) {
  return status.message() == kReaderGone;
}

void ExitWhenReaderLeaves(int exit_status) {
  struct stat info = {};
  if (fstat(STDOUT_FILENO, &info) != 0 || !S_ISFIFO(info.st_mode)) return;
  std::thread([exit_status] {
    pollfd output = {STDOUT_FILENO, 0, 0};
    while (poll(&output, 1, -1) <= 0) {
    }
    std::_Exit(exit_status);
  }).detach();
}

void Note(std::string_view text) { WriteToStderr(Printable(text) + "\n"); }

int TerminalColumns(int fd) {
  winsize window = {};
  return ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0
             ? window.ws_col
             : 80;
}

std::string Paint(std::string_view text, Colour colour) {
  static const bool kEnabled = isatty(STDOUT_FILENO) != 0 &&
                               GetEnv("NO_COLOR").empty() &&
                               GetEnv("TERM") != "dumb";
  if (!kEnabled || colour == Colour::kNone) return std::string(text);
  return absl::StrCat("\x1b[", static_cast<int>(colour), "m", text, "\x1b[0m");
}

}  // namespace muster::cli
