#include "trainer/progress_reporter.h"

#include <iostream>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

constexpr std::chrono::seconds kLongestSilence(10);

}  // namespace

ProgressReporter::ProgressReporter(const Launch& launch)
    : speaks_(launch.rank == 0) {
  if (speaks_ && !launch.events_file.empty())
    events_.open(launch.events_file, std::ios::app);
}

void ProgressReporter::Say(const std::string& line) {
  last_said_ = std::chrono::steady_clock::now();
  if (speaks_) std::cout << Printable(line) + "\n" << std::flush;
}

bool ProgressReporter::HasBeenSilentLong() const {
  return std::chrono::steady_clock::now() - last_said_ > kLongestSilence;
}

void ProgressReporter::Params(const JsonMembers& params) {
  Event({{"params", JsonObject(params)}});
}

void ProgressReporter::Metrics(int64_t step, const JsonMembers& metrics) {
  Event({{"step", JsonInteger(step)}, {"metrics", JsonObject(metrics)}});
}

void ProgressReporter::Event(const JsonMembers& members) {
  if (events_.is_open()) events_ << JsonObject(members) + "\n" << std::flush;
}

}  // namespace muster::trainer
