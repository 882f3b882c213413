// Drives a real scheduler over gRPC with thousands of simulated agents, and
// again with a tenth of them.

#include <sys/resource.h>

#include <filesystem>
#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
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
      std::cmp_greater(limit.rlim_max, nodes + 1000))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "each agent takes a descriptor, and there are too few; raise `ulimit "
      "-Hn`, "
      "or give fewer --nodes");
}

absl::Status MeasureScale(const std::vector<std::string>& words) {
  Size size = {.nodes = 5000, .waiting = 100'000, .finished = 1'000'000};
  const int& nodes = size.nodes;
  bool alone = false;
  const CommandLine command_line = {
      .program = "./dev bench scale",
      .usages = {"[OPTIONS]"},
      .summary =
          "Measures a scheduler with simulated nodes of 8 GPUs. "
          "docs/speed.md has the method.",
      .options = {
          {"nodes", "N", "Default: 5000.", Into(size.nodes, 300, 50'000)},
          {"waiting", "N", "Jobs. Default: 100000.",
           Into(size.waiting, 2000, 10'000'000)},
          {"finished", "N", "Jobs. Default: 1000000.",
           Into(size.finished, 10, 100'000'000)},
          {"alone", "", "Leave out the run at a tenth of the size.",
           Into(alone)}}};
  ASSIGN_OR_RETURN(const Arguments arguments, Parse(command_line, words));
  if (arguments.wants_help) {
    std::cout << Help(command_line);
    return absl::OkStatus();
  }
  if (!alone && nodes < 3000)
    return absl::InvalidArgumentError(
        "a tenth of that has no room for two gangs; give --alone too");
  RETURN_IF_ERROR(AllowDescriptors(nodes));

  const Path folder =
      std::filesystem::temp_directory_path() / ("muster-bench." + RandomHex(4));
  std::vector<Figure> tenth;
  if (!alone) {
    ASSIGN_OR_RETURN(
        tenth,
        RunTrial({nodes / 10, size.waiting / 10, size.finished / 10}, folder));
  }
  ASSIGN_OR_RETURN(const std::vector<Figure> full, RunTrial(size, folder));

  std::cout << absl::StrFormat("%-60s%10d", "nodes", nodes)
            << (alone ? "" : absl::StrFormat("%10d%8s", nodes / 10, "ratio"));
  for (size_t row = 0; row < full.size(); ++row) {
    std::cout << absl::StrFormat("\n%-60s%10.5g", full[row].name,
                                 full[row].value);
    if (!alone) std::cout << absl::StrFormat("%10.5g", tenth[row].value);
    if (!alone && tenth[row].value > 0)
      std::cout << absl::StrFormat("%8.1f", full[row].value / tenth[row].value);
  }
  std::cout << "\n";
  return absl::OkStatus();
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
