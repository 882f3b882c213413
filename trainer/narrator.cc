#include "trainer/narrator.h"

#include <iostream>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

constexpr std::chrono::seconds kLongestSilence(10);

}  // namespace

Narrator::Narrator(const Launch& launch) : speaks_(launch.rank == 0) {
  if (speaks_ && !launch.events_file.empty())
    events_.open(launch.events_file, std::ios::app);
}

void Narrator::Say(const std::string& line) {
  last_said_ = std::chrono::steady_clock::now();
  if (speaks_) std::cout << Printable(line) + "\n" << std::flush;
}

bool Narrator::HasBeenSilentLong() const {
  return std::chrono::steady_clock::now() - last_said_ > kLongestSilence;
}

void Narrator::Params(const JsonMembers& params) {
  Event({{"params", JsonObject(params)}});
}

void Narrator::Metrics(int64_t step, const JsonMembers& metrics) {
  Event({{"step", JsonInteger(step)}, {"metrics", JsonObject(metrics)}});
}

void Narrator::Event(const JsonMembers& members) {
  if (events_.is_open()) events_ << JsonObject(members) + "\n" << std::flush;
}

}  // namespace muster::trainer
