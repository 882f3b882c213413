#ifndef MUSTER_TRAINER_EXPORT_SCORES_H_
#define MUSTER_TRAINER_EXPORT_SCORES_H_

#include <cstdint>
#include <span>
#include <vector>

namespace muster::trainer {

// In place of the label of a sample that could not be read. It adds nothing to
// the loss or the scores.
inline constexpr int64_t kNoLabel = -100;

struct Prediction {
  int64_t label = kNoLabel;
  int64_t predicted = 0;
  double confidence = 0;  // The probability of the predicted class.
  double loss = 0;
};

// A ratio with nothing below the line is 0, as in scikit-learn.
struct ClassScores {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  int64_t support = 0;
  int64_t predicted = 0;
};

struct Scores {
  Scores(std::span<const Prediction> predictions, size_t class_count);

  int64_t images = 0;
  double accuracy = 0;
  double loss = 0;  // The mean.
  // Over the classes that occur or were predicted.
  double macro_f1 = 0;
  std::vector<ClassScores> classes;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_SCORES_H_
