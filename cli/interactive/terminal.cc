#include "cli/interactive/terminal.h"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

// Signal handlers reach these.
termios cooked_mode;
std::atomic<bool> is_raw = false;
int resize_event = -1;
int stop_event = -1;

void RestoreTerminal() {
  if (is_raw.exchange(false)) tcsetattr(STDIN_FILENO, TCSANOW, &cooked_mode);
}

void TakeTerminal(v1::TunnelTarget& target) {
  resize_event = eventfd(0, EFD_CLOEXEC);
  std::signal(SIGWINCH, [](int /*number*/) { eventfd_write(resize_event, 1); });
  winsize window = {};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  target.mutable_terminal()->set_rows(window.ws_row);
  target.mutable_terminal()->set_columns(window.ws_col);
  target.set_terminal_type(Printable(GetEnv("TERM")));
  if (tcgetattr(STDIN_FILENO, &cooked_mode) != 0) return;
  termios raw = cooked_mode;
  cfmakeraw(&raw);
  is_raw = true;
  tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

}  // namespace

bool IsAtTerminal() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

void OnStopSignal(std::function<void()> last_words) {
  stop_event = eventfd(0, EFD_CLOEXEC);
  std::thread([last_words = std::move(last_words)] {
    eventfd_t number = 0;
    while (eventfd_read(stop_event, &number) != 0) {
    }
    RestoreTerminal();
    last_words();
    std::_Exit(kExitBySignal + static_cast<int>(number));
  }).detach();
  for (const int stop : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(stop, [](int number) {
      // A second one does not wait for the last words.
      std::signal(number, SIG_DFL);
      eventfd_write(stop_event, number);
    });
  }
}

absl::StatusOr<int> Attach(const Client& client, v1::TunnelTarget target,
                           bool with_terminal) {
  if (with_terminal) TakeTerminal(target);
  const absl::StatusOr<v1::OpenTunnelResponse::End> end = client.Tunnel(
      target, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, resize_event});
  RestoreTerminal();
  if (absl::IsAborted(end.status())) return kExitBySignal + SIGPIPE;
  RETURN_IF_ERROR(
      absl::IsUnavailable(end.status())
          ? At(absl::StrCat("the connection to job ", target.job(), " failed"),
               end.status())
          : end.status());
  if (!end->failure().empty())
    Note(absl::StrCat("muster: job ", target.job(), ": ", end->failure()));
  return end->exit_code();
}

}  // namespace muster::cli
