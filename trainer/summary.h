#ifndef MUSTER_TRAINER_SUMMARY_H_
#define MUSTER_TRAINER_SUMMARY_H_

#include <cstdint>
#include <string>

#include "trainer/export/report.h"
#include "trainer/progress_reporter.h"

namespace muster::trainer {

struct Scoring {
  std::string split;
  bool split_chose_epoch = false;
  int64_t epoch = 0;
};

// The end of the log: the scores, and what to make of them.
void TellScores(const SplitResults& results, const Scoring& scoring,
                ProgressReporter& reporter);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_SUMMARY_H_
