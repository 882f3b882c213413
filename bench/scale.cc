// Drives a real scheduler over gRPC with thousands of simulated agents.

#include <sys/resource.h>

#include <filesystem>
#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "bench/load/trial.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/options/command_line.h"

namespace muster::bench {
namespace {

absl::Status AllowDescriptors(int nodes) {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) == 0 &&
      std::cmp_greater(limit.rlim_max, (2 * nodes) + 1000))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "each agent takes two descriptors, and there are too few; raise `ulimit "
      "-Hn`, "
      "or give fewer --nodes");
}

absl::Status MeasureScale(const std::vector<std::string>& words) {
  Size size = {.nodes = 2000, .waiting = 100'000, .finished = 1'000'000};
  const CommandLine command_line = {
      .program = "./dev bench scale",
      .usages = {"[OPTIONS]"},
      .summary =
          "Measures a scheduler with simulated nodes of 8 GPUs. "
          "docs/speed.md has the method.",
      .options = {
          {"nodes", "N", "Default: 2000.", Into(size.nodes, 300, 50'000)},
          {"waiting", "N", "Jobs. Default: 100000.",
           Into(size.waiting, 2000, 10'000'000)},
          {"finished", "N", "Jobs. Default: 1000000.",
           Into(size.finished, 10, 100'000'000)}}};
  ASSIGN_OR_RETURN(const Arguments arguments, Parse(command_line, words));
  if (arguments.wants_help) {
    std::cout << Help(command_line);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(AllowDescriptors(size.nodes));
  return RunTrial(size, std::filesystem::temp_directory_path() /
                            ("muster-bench." + RandomHex(4)));
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  const absl::Status status =
      muster::bench::MeasureScale({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
