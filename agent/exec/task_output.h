#ifndef MUSTER_AGENT_EXEC_TASK_OUTPUT_H_
#define MUSTER_AGENT_EXEC_TASK_OUTPUT_H_

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The files that a step's tasks write to, each opened once. Any thread may
// write.
class StepFiles {
 public:
  explicit StepFiles(bool appends) : appends_(appends) {}

  absl::StatusOr<int> Open(const std::string& path);
  // Returns whether the reader is still there.
  bool Write(int fd, std::string_view bytes);

 private:
  const bool appends_;
  std::map<std::string, UniqueFd> opened_;
  absl::Mutex writing_;
};

// One stream of one task. It passes whole lines, so that those of several tasks
// do not mix.
class TaskOutput {
 public:
  TaskOutput(StepFiles& files, int fd, std::string label, bool unbuffered)
      : files_(files),
        fd_(fd),
        label_(std::move(label)),
        unbuffered_(unbuffered) {}

  // As StepFiles::Write.
  bool Add(std::string_view bytes);
  void Flush();

 private:
  bool Pass(size_t count);

  StepFiles& files_;
  const int fd_;
  const std::string label_;
  const bool unbuffered_;
  std::string pending_;
  bool at_line_start_ = true;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_TASK_OUTPUT_H_
