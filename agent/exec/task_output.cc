#include "agent/exec/task_output.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr size_t kLongestLine = 65'536;

}  // namespace

absl::StatusOr<int> StepFiles::Open(const std::string& path) {
  if (!opened_.contains(path)) {
    ASSIGN_OR_RETURN(UniqueFd file, muster::Open(path,
                                                 O_WRONLY | O_CREAT | O_APPEND |
                                                     (appends_ ? 0 : O_TRUNC),
                                                 0666));
    opened_[path] = std::move(file);
  }
  return opened_[path].get();
}

bool StepFiles::Write(int fd, std::string_view bytes) {
  const absl::MutexLock lock(writing_);
  return WriteAll(fd, bytes, "the output").ok();
}

bool TaskOutput::Add(std::string_view bytes) {
  pending_ += bytes;
  // A progress bar ends its lines with CR.
  return Pass(unbuffered_ || pending_.size() > kLongestLine
                  ? pending_.size()
                  : pending_.find_last_of("\n\r") + 1);
}

void TaskOutput::Flush() {
  if (!label_.empty() && !pending_.empty()) pending_ += '\n';
  Pass(pending_.size());
}

bool TaskOutput::Pass(size_t count) {
  std::string text;
  for (const char c : std::string_view(pending_).substr(0, count)) {
    if (std::exchange(at_line_start_, c == '\n')) text += label_;
    text += c;
  }
  pending_.erase(0, count);
  return text.empty() || files_.Write(fd_, text);
}

}  // namespace muster::agent
