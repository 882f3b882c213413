#include "agent/supervisor/memory_guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "agent/supervisor/cgroup.h"
#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/usage_meter.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int kFirstToDie = 1000;

int64_t NumberIn(const Path& file) {
  int64_t number = 0;
  return absl::SimpleAtoi(ReadFile(file, kKiB).value_or(""), &number) ? number
                                                                      : 0;
}

// Version 1 counts kills, but only this tells that its limit caused one.
UniqueFd WatchLegacyOom(const Path& cgroup) {
  UniqueFd events(eventfd(0, EFD_CLOEXEC));
  const absl::StatusOr<UniqueFd> control =
      Open(cgroup / "memory.oom_control", O_RDONLY);
  const bool watches =
      control.ok() &&
      SetCgroupFile(cgroup / "cgroup.event_control",
                    absl::StrCat(events.get(), " ", control->get()));
  return watches ? std::move(events) : UniqueFd();
}

}  // namespace

int OomScore(int64_t used_bytes, int64_t share_bytes, int64_t node_bytes) {
  if (share_bytes == 0 || used_bytes > share_bytes) return kFirstToDie;
  if (used_bytes <= share_bytes / 4 * 3) return 0;
  // It may pass its share before the next look. This puts it ahead of every
  // task that cannot, and still behind those that have.
  return static_cast<int>(std::max<int64_t>(0, node_bytes - share_bytes) *
                          kFirstToDie / node_bytes);
}

void SetOomScore(pid_t pid, int score) {
  SetCgroupFile(absl::StrCat("/proc/", pid, "/oom_score_adj"), score);
}

MemoryGuard::MemoryGuard(const Launch& launch)
    : limit_bytes_(launch.memory_limit_bytes),
      share_bytes_(std::max(launch.memory_share_bytes, limit_bytes_)),
      cgroup_(launch.cgroup),
      unified_(!cgroup_.empty() && IsUnified(cgroup_)),
      score_(share_bytes_ == 0 ? kFirstToDie : 0) {
  if (!cgroup_.empty() && !unified_ && limit_bytes_ > 0)
    legacy_oom_events_ = WatchLegacyOom(cgroup_);
}

absl::Status MemoryGuard::Confine(
    absl::FunctionRef<absl::Status()> spawn) const {
  const auto own = static_cast<int>(NumberIn("/proc/self/oom_score_adj"));
  SetOomScore(getpid(), score_);
  absl::Status spawned = spawn();
  SetOomScore(getpid(), own);
  return spawned;
}

std::optional<std::chrono::milliseconds> MemoryGuard::interval() const {
  if (!cgroup_.empty() || limit_bytes_ > 0)
    return std::chrono::milliseconds(200);
  // Without a cgroup, a look reads all of /proc.
  if (HasMovingScore()) return std::chrono::seconds(2);
  return std::nullopt;
}

std::optional<std::string> MemoryGuard::Check(pid_t helper) {
  helper_ = helper;
  if (!cgroup_.empty() &&
      SumOf(cgroup_ / (unified_ ? "memory.events" : "memory.oom_control"),
            {"oom", "oom_kill"}) > 0) {
    return HasReachedLimit()
               ? "it reached its limit of " + FormatSize(limit_bytes_)
               : DescribeNodeShortage();
  }
  if (HasMovingScore()) UpdateScore();
  if (!cgroup_.empty() || limit_bytes_ == 0) return std::nullopt;
  const int64_t used = ReadUsedBytes();
  if (used <= limit_bytes_) return std::nullopt;
  return absl::StrCat("it used ", FormatSize(used), ", above its limit of ",
                      FormatSize(limit_bytes_));
}

// Not the page cache, which the kernel takes back before it kills.
int64_t MemoryGuard::ReadUsedBytes() const {
  return cgroup_.empty() ? UsedBytes(ListDescendants(helper_), share_bytes_)
                         : SumOf(cgroup_ / "memory.stat",
                                 {unified_ ? "anon" : "rss", "shmem"});
}

void MemoryGuard::UpdateScore() {
  const int score = OomScore(ReadUsedBytes(), share_bytes_,
                             sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const bool changes = std::exchange(score_, score) != score;
  // Twice, for a process that was forked during the first round.
  if (!std::exchange(score_is_new_, changes) && !changes) return;
  for (const pid_t pid :
       cgroup_.empty() ? ListDescendants(helper_) : ProcessesIn(cgroup_))
    SetOomScore(pid, score_);
}

bool MemoryGuard::HasReachedLimit() const {
  if (limit_bytes_ == 0) return false;
  if (unified_) return SumOf(cgroup_ / "memory.events", {"oom"}) > 0;
  // The event also comes for the limit of a cgroup above.
  pollfd event = {legacy_oom_events_.get(), POLLIN, 0};
  return NumberIn(cgroup_ / "memory.failcnt") > 0 &&
         (!legacy_oom_events_.valid() || poll(&event, 1, 0) > 0);
}

std::string MemoryGuard::DescribeNodeShortage() const {
  if (share_bytes_ == 0)
    return "the node ran out, and the job was over its share, since it had "
           "reserved none";
  const std::string share = "its share of " + FormatSize(share_bytes_);
  if (score_ == kFirstToDie)
    return "the node ran out, and the job was over " + share;
  if (score_ > 0)
    return "the node ran out, and the job was near or over " + share;
  return absl::StrCat("the node ran out, though the job was within ", share,
                      " at the last look; the system and programs outside "
                      "Muster use the node's memory too");
}

}  // namespace muster::agent
