#include "trainer/export/scores.h"

namespace muster::trainer {
namespace {

double Ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Scores::Scores(std::span<const Prediction> predictions, size_t class_count)
    : classes(class_count) {
  std::vector<int64_t> hits(class_count);
  for (const Prediction& each : predictions) {
    if (each.label == kNoLabel) continue;
    ++images;
    ++classes.at(each.label).support;
    ++classes.at(each.predicted).predicted;
    if (each.predicted == each.label) ++hits[each.label];
    loss += each.loss;
  }
  int64_t correct = 0;
  int64_t classes_seen = 0;
  for (size_t i = 0; i < class_count; ++i) {
    ClassScores& scores = classes[i];
    scores.precision = Ratio(hits[i], scores.predicted);
    scores.recall = Ratio(hits[i], scores.support);
    scores.f1 = Ratio(2 * hits[i], scores.support + scores.predicted);
    correct += hits[i];
    macro_f1 += scores.f1;
    if (scores.support + scores.predicted > 0) ++classes_seen;
  }
  if (images == 0) return;
  accuracy = Ratio(correct, images);
  loss /= static_cast<double>(images);
  macro_f1 /= static_cast<double>(classes_seen);
}

}  // namespace muster::trainer
