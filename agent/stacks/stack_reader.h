#ifndef MUSTER_AGENT_STACKS_STACK_READER_H_
#define MUSTER_AGENT_STACKS_STACK_READER_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

using ThreadStack = v1::StackCapture::Thread;

// Deeper stacks lose their outer frames.
inline constexpr int kMostFrames = 100;

// Reads the stacks of one process, again and again.
class StackReader {
 public:
  enum class Threads : uint8_t { kMain, kAll };

  virtual ~StackReader() = default;
  // The main thread's first.
  virtual absl::StatusOr<std::vector<ThreadStack>> Read(Threads wanted) = 0;
};

// Through py-spy, which only reads the process's memory. Files below `folder`
// get relative paths.
std::unique_ptr<StackReader> ReadPython(pid_t pid, Path folder);
// Through elfutils. Each thread pauses while it is unwound. Only one thread may
// use the result, since a tracer is a thread.
std::unique_ptr<StackReader> ReadNative(pid_t pid);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_STACKS_STACK_READER_H_
