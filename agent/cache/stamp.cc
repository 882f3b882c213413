#include "agent/cache/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kStampOffset = absl::Hours(24);

void StampWith(absl::FunctionRef<void(const timespec*)> set_times) {
  // Again, if this thread was held up on the way.
  for (int tries = 0; tries < 5; ++tries) {
    const absl::Time now = absl::Now();
    const std::array<timespec, 2> times = {
        timespec{.tv_sec = 0, .tv_nsec = UTIME_OMIT},
        absl::ToTimespec(now - kStampOffset)};
    set_times(times.data());
    if (absl::Now() - now < kStampTolerance / 2) return;
  }
}

}  // namespace

void Stamp(const std::string& path) {
  StampWith([&](const timespec* times) {
    utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW);
  });
}

void Stamp(const UniqueFd& file) {
  StampWith([&](const timespec* times) { futimens(file.get(), times); });
}

bool IsStamped(const LocalFile& file) {
  return absl::AbsDuration(absl::FromUnixNanos(file.changed_ns) -
                           absl::FromUnixNanos(file.modified_ns) -
                           kStampOffset) <= kStampTolerance;
}

}  // namespace muster::agent
