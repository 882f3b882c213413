// What the parts of the fault simulation share.

#ifndef MUSTER_TESTS_SIMULATION_COMMON_H_
#define MUSTER_TESTS_SIMULATION_COMMON_H_

#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "muster/agent/v1/agent.pb.h"
#include "scheduler/core/job.h"

namespace muster::simulation {

namespace core = ::muster::scheduler;
namespace wire = ::muster::agent::v1;

// Thrown where an invariant does not hold.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Words>
void Require(bool holds, const Words&... words) {
  if (!holds) throw Violation(absl::StrCat(words...));
}

// The one source of chance. Its numbers are the same with every library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int Below(int64_t bound) { return static_cast<int>(engine_() % bound); }
  bool OneIn(int count) { return Below(count) == 0; }

  // An element of a container that is not empty.
  template <typename Container>
  auto Among(Container& container) {
    return std::next(container.begin(), Below(std::ssize(container)));
  }

 private:
  std::mt19937_64 engine_;
};

// What really happened on the nodes, whatever the scheduler believes.
struct Truth {
  struct Run {
    bool alive = true;
    bool completed = false;  // It ran to its end, and nobody had stopped it.
    bool erased = false;     // By a power cut.
    std::vector<std::string> gpus;
    int gpu_share = 0;
    // How many checkpoints it has begun to write, and finished.
    int begun = 0;
    int written = 0;
  };
  std::map<core::TaskId, Run> runs;
};

// How often things happened, to show that the faults reach what they are meant
// to.
using Counters = std::map<std::string, int64_t>;
using Notebook =
    std::function<void(const char* what, const absl::AlphaNum& whom)>;

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_COMMON_H_
