// muster-stacks OCCASION MILLISECONDS FOLDER TEMPORARY_FOLDER PID:RANK:NAMED...
// prints one StackCapture. It is a program of its own so that what parses a
// job's memory has only the rights of the job's owner.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "agent/stacks/capture.h"
#include "common/rpc/time_messages.h"
#include "google/protobuf/util/json_util.h"

namespace muster::agent {
namespace {

// python/sitecustomize.py has named the pipes.
void DumpFlightRecorders(const Path& folder) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const std::string& name : NamesIn(folder)) {
    if (!name.starts_with("nccl-dump-") || !name.ends_with(".pipe")) continue;
    if (const absl::StatusOr<UniqueFd> pipe =
            Open(folder / name, O_WRONLY | O_NONBLOCK | O_NOFOLLOW);
        pipe.ok())
      WriteAll(pipe->get(), "1\n", name).IgnoreError();
  }
}

int Main(std::span<char*> arguments) {
  int occasion = 0;
  int watch_ms = 0;
  bool is_valid = arguments.size() >= 5 &&
                  absl::SimpleAtoi(arguments[1], &occasion) &&
                  absl::SimpleAtoi(arguments[2], &watch_ms);
  std::vector<RankedProcess> processes;
  for (size_t i = 5; i < arguments.size(); ++i) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(arguments[i], ':');
    RankedProcess& process = processes.emplace_back();
    is_valid &= parts.size() == 3 && absl::SimpleAtoi(parts[0], &process.pid) &&
                absl::SimpleAtoi(parts[1], &process.rank) &&
                absl::SimpleAtob(parts[2], &process.is_named);
  }
  if (!is_valid) {
    std::cerr << "muster-stacks reads the stacks of a job's processes. It is "
                 "not for use by hand; `muster stacks ID` is.\n";
    return 2;
  }
  if (occasion != v1::StackCapture::OCCASION_UNSPECIFIED) {
    // If the job is stopped meanwhile, these are the last that there will be.
    std::signal(SIGTERM, SIG_IGN);
    DumpFlightRecorders(arguments[4]);
  }
  const absl::Time start = absl::Now();
  v1::StackCapture capture =
      CaptureStacks(processes, arguments[3], absl::Milliseconds(watch_ms));
  capture.set_occasion(static_cast<v1::StackCapture::Occasion>(occasion));
  capture.set_watched(watch_ms > 0);
  *capture.mutable_time() = ToMessage(start);
  std::string line;
  absl::Status status =
      google::protobuf::util::MessageToJsonString(capture, &line);
  if (status.ok()) status = WriteAll(STDOUT_FILENO, line + "\n", "the log");
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace muster::agent

int main(int argc, char** argv) {
  // Some threads may never return.
  std::_Exit(muster::agent::Main({argv, static_cast<size_t>(argc)}));
}
