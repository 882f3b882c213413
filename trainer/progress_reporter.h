#ifndef MUSTER_TRAINER_PROGRESS_REPORTER_H_
#define MUSTER_TRAINER_PROGRESS_REPORTER_H_

#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>

#include "trainer/export/json.h"
#include "trainer/launch.h"

namespace muster::trainer {

// Tells people, on standard output, and Muster, in the events file. Only rank
// 0's is not silent.
class ProgressReporter {
 public:
  explicit ProgressReporter(const Launch& launch);

  void Say(const std::string& line);
  bool HasBeenSilentLong() const;

  void Params(const JsonMembers& params);
  void Metrics(int64_t step, const JsonMembers& metrics);

 private:
  void Event(const JsonMembers& members);

  bool speaks_;
  std::ofstream events_;
  std::chrono::steady_clock::time_point last_said_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_PROGRESS_REPORTER_H_
