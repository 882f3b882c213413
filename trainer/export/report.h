// Scores on held-out images, and report.json.

#ifndef MUSTER_TRAINER_EXPORT_REPORT_H_
#define MUSTER_TRAINER_EXPORT_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "trainer/export/json.h"

namespace muster::trainer {

// Counts of images: a row for each true class, a column for each predicted one.
using Confusion = std::vector<std::vector<int64_t>>;

// A ratio with nothing below the line is 0, as in scikit-learn.
struct ClassScores {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  int64_t support = 0;
  int64_t predicted = 0;
};

struct Scores {
  explicit Scores(const Confusion& confusion);

  int64_t images = 0;
  double accuracy = 0;
  // Over the classes that occur or were predicted.
  double macro_f1 = 0;
  std::vector<ClassScores> classes;
};

// The scores, the confusion matrix, and the `facts` about the run.
std::string RenderReport(const Confusion& confusion,
                         const std::vector<std::string>& class_names,
                         const JsonMembers& facts);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_REPORT_H_
