#include "trainer/export/report.h"

namespace muster::trainer {
namespace {

constexpr int kReportFormatVersion = 1;

double Ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Scores::Scores(const Confusion& confusion) : classes(confusion.size()) {
  int64_t correct = 0;
  int64_t classes_seen = 0;
  for (size_t i = 0; i < confusion.size(); ++i) {
    ClassScores& scores = classes[i];
    for (size_t j = 0; j < confusion.size(); ++j) {
      scores.support += confusion[i][j];
      scores.predicted += confusion[j][i];
    }
    const int64_t hits = confusion[i][i];
    scores.precision = Ratio(hits, scores.predicted);
    scores.recall = Ratio(hits, scores.support);
    scores.f1 = Ratio(2 * hits, scores.support + scores.predicted);
    images += scores.support;
    correct += hits;
    macro_f1 += scores.f1;
    if (scores.support + scores.predicted > 0) ++classes_seen;
  }
  accuracy = Ratio(correct, images);
  if (classes_seen > 0) macro_f1 /= static_cast<double>(classes_seen);
}

std::string RenderReport(const Confusion& confusion,
                         const std::vector<std::string>& class_names,
                         const JsonMembers& facts) {
  const Scores scores(confusion);
  std::vector<std::string> classes;
  std::vector<std::string> rows;
  for (size_t i = 0; i < confusion.size(); ++i) {
    const ClassScores& of_class = scores.classes[i];
    classes.push_back(
        JsonObject({{"name", JsonString(class_names.at(i))},
                    {"precision", JsonNumber(of_class.precision)},
                    {"recall", JsonNumber(of_class.recall)},
                    {"f1", JsonNumber(of_class.f1)},
                    {"support", std::to_string(of_class.support)}}));
    std::vector<std::string> counts;
    for (const int64_t count : confusion[i])
      counts.push_back(std::to_string(count));
    rows.push_back(JsonArray(counts));
  }
  JsonMembers members = {
      {"format_version", std::to_string(kReportFormatVersion)},
      {"accuracy", JsonNumber(scores.accuracy)},
      {"macro_f1", JsonNumber(scores.macro_f1)}};
  members.insert(members.end(), facts.begin(), facts.end());
  members.emplace_back("classes", JsonArray(classes, "\n    "));
  members.emplace_back("confusion", JsonArray(rows, "\n    "));
  return JsonObject(members, "\n  ") + "\n";
}

}  // namespace muster::trainer
