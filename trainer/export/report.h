#ifndef MUSTER_TRAINER_EXPORT_REPORT_H_
#define MUSTER_TRAINER_EXPORT_REPORT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "trainer/export/json.h"
#include "trainer/export/scores.h"

namespace muster::trainer {

// What a model made of each image of one split.
struct SplitResults {
  std::vector<std::string> classes;
  std::vector<Prediction> predictions;
  std::function<std::string(int64_t index)> name_of;
  std::map<int64_t, std::string>
      pictures;  // Paths among the results, by index.
};

struct Confusion {
  int64_t label = 0;
  int64_t predicted = 0;
  int64_t count = 0;
};
// The most frequent first.
std::vector<Confusion> MostConfused(const SplitResults& results);

// The indices of those that gave the true class the least probability.
std::vector<int64_t> WorstMistakes(const SplitResults& results);

// report.json, with the `facts` about the run.
std::string RenderReport(const SplitResults& results, const JsonMembers& facts);

// predictions.csv
std::string RenderPredictions(const SplitResults& results);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_REPORT_H_
