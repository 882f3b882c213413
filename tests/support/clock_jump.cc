// For LD_PRELOAD: sets the wall clock off by the number of seconds in the file
// that CLOCK_JUMP_FILE names, which may change at any time.

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

namespace {

time_t JumpSeconds() {
  const int saved_errno = errno;
  const char* path = std::getenv("CLOCK_JUMP_FILE");
  const int file = path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC);
  std::array<char, 32> text = {};
  const bool has_text =
      file >= 0 && read(file, text.data(), text.size() - 1) > 0;
  if (file >= 0) close(file);
  const time_t seconds = has_text ? std::strtol(text.data(), nullptr, 10) : 0;
  errno = saved_errno;
  return seconds;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C
// library's names are reserved.
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  // Not through dlsym: it allocates, and a sanitizer's allocator reads the
  // clock.
  const int result = static_cast<int>(syscall(SYS_clock_gettime, clock, now));
  if (result == 0 &&
      (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
    now->tv_sec += JumpSeconds();
  return result;
}

int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  timespec precise = {};
  const int result = clock_gettime(CLOCK_REALTIME, &precise);
  *now = {.tv_sec = precise.tv_sec, .tv_usec = precise.tv_nsec / 1000};
  return result;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
