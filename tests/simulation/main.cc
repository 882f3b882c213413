// fault-simulation FIRST_SEED COUNT [--trace]: runs the real core, stored
// records and reconciler through a history of faults for each seed.

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/simulation/world.h"

namespace {

// For a crash, after which nothing can be formatted.
std::string_view failure_line;

void TellSeedAndDie(int number) {
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, failure_line.data(), failure_line.size());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

int main(int argc, char** argv) {
  uint64_t first = 0;
  uint64_t count = 0;
  const bool trace = argc == 4 && std::string_view(argv[3]) == "--trace";
  if ((argc != 3 && !trace) || !absl::SimpleAtoi(argv[1], &first) ||
      !absl::SimpleAtoi(argv[2], &count)) {
    std::cerr << "Usage: fault-simulation FIRST_SEED COUNT [--trace]\n";
    return 2;
  }
  std::signal(SIGABRT, TellSeedAndDie);
  std::signal(SIGSEGV, TellSeedAndDie);

  muster::simulation::Counters counters;
  std::string line;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    failure_line = line =
        absl::StrCat("Seed ", seed, " fails. To see its steps: ", argv[0], " ",
                     seed, " 1 --trace\n");
    try {
      muster::simulation::World(seed, counters, trace).Run();
    } catch (const std::exception& error) {
      std::cerr << "Violation: " << error.what() << ".\n" << line;
      return EXIT_FAILURE;
    }
  }
  std::cout << count << " seeds without a violation\n";
  for (const auto& [what, times] : counters)
    std::cout << times << " " << what << "\n";
  return EXIT_SUCCESS;
}
