#include "agent/supervisor/event_watcher.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/units.h"
#include "common/events/event.h"

namespace muster::agent {
namespace {

// The kernel tells of a write a moment after its bytes can be read.
constexpr int kLateNoticeMs = 100;
// Watches are scarce. Beyond these, timestamps must do.
constexpr size_t kMaxWatches = 256;
constexpr size_t kMaxChangesKept = 100'000;
constexpr size_t kMaxNamesKept = 8;

bool Overlap(const Path& a, const Path& b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  return rest_of_a == a.end() || rest_of_b == b.end();
}

}  // namespace

EventWatcher::EventWatcher(const TaskDirectory& directory)
    : events_(directory.Events()),
      checkpoints_(directory.Checkpoints()),
      inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      events_watch_(inotify_add_watch(fd(), events_.c_str(), IN_MODIFY)) {
  if (events_watch_ < 0) inotify_.Close();
  // The kernel merges equal notices in a row. With this second one for each
  // append there are none, so appends can be counted.
  inotify_add_watch(fd(), directory.root().c_str(), IN_MODIFY);
  Watch("");
}

EventWatcher::News EventWatcher::Look(bool exited) {
  first_append_of_look_ = appends_read_ + 1;
  Drain();
  appends_read_ = appends_;
  std::erase_if(changes_, [this](const auto& change) {
    return change.second < first_append_of_look_;
  });

  News news;
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(events_);
  if (!file.ok()) return news;
  const int64_t size = SizeOrZero(events_);
  if (size < bytes_read_) {  // The job began the file anew.
    bytes_read_ = 0;
    unfinished_line_.clear();
  }
  while (bytes_read_ < size) {
    const std::string bytes =
        ReadAt(file->get(), bytes_read_, kMiB, events_).value_or("");
    if (bytes.empty()) break;
    news.appended = true;
    Scan(bytes, news);
    bytes_read_ += std::ssize(bytes);
  }
  if (exited) Scan("\n", news);
  return news;
}

bool EventWatcher::ChangedSince(const Commit& commit, const Path& name) {
  const auto changed = [&] {
    const int64_t append = AppendOf(commit);
    return std::ranges::any_of(changes_, [&](const auto& change) {
      return change.second >= append &&
             (name == "." || Overlap(change.first, name));
    });
  };
  // A line whose notice is yet to be counted makes the append seem earlier than
  // it was, never later. So one look that finds no change settles it, and while
  // the job appends on, that can take many.
  const absl::Time deadline = SteadyNow() + absl::Milliseconds(kLateNoticeMs);
  pollfd watched = {fd(), POLLIN, 0};
  for (bool is_last_look = false; changed();) {
    if (is_last_look) return true;
    is_last_look =
        SteadyNow() >= deadline || poll(&watched, 1, kLateNoticeMs) == 0;
  }
  return false;
}

int64_t EventWatcher::AppendOf(const Commit& commit) {
  Drain();
  const int64_t later_bytes = SizeOrZero(events_) - commit.line_end;
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(events_);
  const std::string rest =
      file.ok() ? ReadAt(file->get(), commit.line_end,
                         std::clamp<int64_t>(later_bytes, 0, kMiB), events_)
                      .value_or("")
                : "";
  if (std::ssize(rest) == kMiB) return first_append_of_look_;
  // Each later line took an append, or shared one.
  const int64_t later = std::ranges::count(rest, '\n') +
                        (rest.empty() || rest.ends_with('\n') ? 0 : 1);
  return std::max(appends_ - later, first_append_of_look_);
}

bool EventWatcher::HasUnreadEvents() const {
  return OpenRegularFile(events_).ok() && SizeOrZero(events_) > bytes_read_;
}

void EventWatcher::Watch(const Path& folder) {
  if (folders_by_watch_.size() >= kMaxWatches) return;
  const Path path = checkpoints_ / folder;
  const int watch =
      inotify_add_watch(fd(), path.c_str(),
                        IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE |
                            IN_ONLYDIR | IN_DONT_FOLLOW);
  if (watch < 0) return;
  folders_by_watch_[watch] = folder;
  for (const std::string& name : NamesIn(path)) Watch(folder / name);
}

void EventWatcher::Drain() {
  alignas(inotify_event) std::array<char, 64 * kKiB> buffer;
  // A read that leaves room has emptied the queue. To read on could take for
  // ever.
  for (ssize_t count = std::ssize(buffer); count > std::ssize(buffer) / 2;) {
    count = read(fd(), buffer.data(), buffer.size());
    for (ssize_t at = 0; at < count;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[at]);
      Note(event);
      at += static_cast<ssize_t>(sizeof(event) + event.len);
    }
  }
}

void EventWatcher::Note(const inotify_event& event) {
  if (event.wd == events_watch_) ++appends_;
  if ((event.mask & IN_Q_OVERFLOW) != 0) changes_.clear();
  if ((event.mask & IN_IGNORED) != 0) folders_by_watch_.erase(event.wd);
  const auto folder = folders_by_watch_.find(event.wd);
  if (folder == folders_by_watch_.end() || event.len == 0) return;
  const Path path = folder->second / event.name;
  if (changes_.size() < kMaxChangesKept) changes_[path] = appends_;
  if ((event.mask & IN_ISDIR) != 0 &&
      (event.mask & (IN_CREATE | IN_MOVED_TO)) != 0)
    Watch(path);
}

void EventWatcher::Scan(std::string_view bytes, News& news) {
  const int64_t end_of_bytes = bytes_read_ + std::ssize(bytes);
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    if (std::ssize(unfinished_line_) <= kMaxEventLineBytes)
      unfinished_line_ += bytes.substr(0, end);
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    TakeLine(std::exchange(unfinished_line_, {}),
             end_of_bytes - std::ssize(bytes), news);
  }
}

void EventWatcher::TakeLine(std::string_view line, int64_t line_end,
                            News& news) {
  // Most lines hold metrics, and are not worth parsing.
  if (!absl::StrContains(line, "checkpoint")) return;
  const absl::StatusOr<Event> event = ParseEvent(line);
  if (!event.ok() && !std::exchange(has_complained_, true))
    news.complaint =
        absl::StrCat("an event commits no checkpoint, since ",
                     event.status().message(), ": ", line.substr(0, 200));
  if (!event.ok() || !event->checkpoint) return;
  news.commits.push_front({*event->checkpoint, line_end});
  if (news.commits.size() > kMaxNamesKept) news.commits.pop_back();
}

}  // namespace muster::agent
