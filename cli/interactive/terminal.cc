#include "cli/interactive/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "common/base/clock.h"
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
  if (resize_event < 0) resize_event = eventfd(0, EFD_CLOEXEC);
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

[[noreturn]] void Detach(int64_t id) {
  RestoreTerminal();
  Note("");
  Note(absl::StrCat("Job ", id, " runs on. `muster attach ", id,
                    "` returns to its shell."));
  std::_Exit(EXIT_SUCCESS);
}

// Passes on what is typed, but for `~d` at the start of a line.
[[noreturn]] void PassKeys(int64_t id, int shell) {
  bool at_start = true;
  bool holds_tilde = false;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0;
       (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    std::string keys;
    for (const char key : std::string_view(buffer.data(), count)) {
      if (holds_tilde && key == 'd') Detach(id);
      if (holds_tilde && key != '~') keys += '~';
      // What comes in bulk is pasted, and not typed.
      holds_tilde = at_start && key == '~' && count <= 3;
      if (!holds_tilde) keys += key;
      at_start = key == '\r' || key == '\n';
    }
    WriteAll(shell, keys, "the shell").IgnoreError();
  }
  Detach(id);
}

void DropWaitingInput(int pipe) {
  std::array<char, 4096> buffer;
  for (pollfd waiting = {pipe, POLLIN, 0};
       poll(&waiting, 1, 0) > 0 &&
       read(pipe, buffer.data(), buffer.size()) > 0;) {
  }
}

}  // namespace

bool IsAtTerminal() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

void OnStopSignal(std::function<void(int)> last_words) {
  stop_event = eventfd(0, EFD_CLOEXEC);
  std::thread([last_words = std::move(last_words)] {
    eventfd_t number = 0;
    while (eventfd_read(stop_event, &number) != 0) {
    }
    RestoreTerminal();
    last_words(static_cast<int>(number));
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

absl::StatusOr<v1::Job> AttachToShell(const Client& client, int64_t id) {
  std::array<int, 2> keys = {};
  if (pipe2(keys.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
  std::thread(PassKeys, id, keys[1]).detach();
  v1::TunnelTarget target;
  target.set_job(id);
  target.set_shell(true);
  target.set_viewer(RandomHex(8));
  int64_t received_bytes = 0;
  for (absl::Time last_break = absl::InfinitePast();;) {
    target.set_received_bytes(received_bytes);
    TakeTerminal(target);
    const absl::StatusOr<v1::OpenTunnelResponse::End> end = client.Tunnel(
        target,
        {keys[0], STDOUT_FILENO, STDERR_FILENO, resize_event, &received_bytes});
    RestoreTerminal();
    if (absl::IsAborted(end.status())) Detach(id);
    if (end.ok() && end->failure().empty()) return client.AwaitEnd(id);
    const bool is_break = end.ok() ? end->broken()
                                   : absl::IsUnavailable(end.status()) ||
                                         absl::IsCancelled(end.status());
    if (is_break && SteadyNow() - last_break > absl::Seconds(5)) {
      Note("");
      Note(absl::StrCat("The connection to job ", id,
                        " broke. Its shell runs on, and comes back by itself; "
                        "Ctrl-C stops waiting."));
    }
    if (is_break) absl::SleepFor(absl::Milliseconds(250));
    ASSIGN_OR_RETURN(const v1::Job job,
                     client.Watch(id, absl::InfiniteFuture(),
                                  [](const v1::Job& /*job*/) { return true; }));
    if (job.state() > v1::JOB_STATE_RUNNING) return client.AwaitEnd(id);
    if (!is_break && !end.ok()) return end.status();
    // The shell could not start, or has just ended.
    if (!is_break) {
      const absl::StatusOr<v1::Job> ended =
          client.AwaitEnd(id, SteadyNow() + absl::Seconds(1));
      if (ended.ok() && ended->has_end_time()) return ended;
      Note("");
      return absl::AbortedError(absl::StrCat("job ", id, ": ", end->failure()));
    }
    last_break = SteadyNow();
    // Half of a line that was typed blind could do harm.
    DropWaitingInput(keys[0]);
  }
}

}  // namespace muster::cli
