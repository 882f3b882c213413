#include "trainer/export/report.h"

#include <algorithm>
#include <map>
#include <utility>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

constexpr int kReportFormatVersion = 1;
constexpr size_t kPairsListed = 10;
constexpr size_t kMistakesListed = 24;
constexpr char kLine[] = "\n    ";

bool IsMistake(const Prediction& each) {
  return each.label != kNoLabel && each.predicted != each.label;
}

std::string RenderClasses(const SplitResults& results, const Scores& scores) {
  std::vector<std::string> classes;
  classes.reserve(scores.classes.size());
  for (const ClassScores& of_class : scores.classes) {
    classes.push_back(
        JsonObject({{"name", JsonString(results.classes[classes.size()])},
                    {"precision", JsonNumber(of_class.precision)},
                    {"recall", JsonNumber(of_class.recall)},
                    {"f1", JsonNumber(of_class.f1)},
                    {"support", JsonInteger(of_class.support)}}));
  }
  return JsonArray(classes, kLine);
}

std::string RenderMatrix(const SplitResults& results) {
  std::vector<std::vector<int64_t>> answers(results.classes.size());
  for (const Prediction& each : results.predictions) {
    if (each.label != kNoLabel) answers[each.label].push_back(each.predicted);
  }
  return JsonArrayOf(
      answers,
      [&](const std::vector<int64_t>& of_class) {
        std::vector<int64_t> row(answers.size());
        for (const int64_t predicted : of_class) ++row[predicted];
        return JsonArrayOf(row, JsonInteger);
      },
      kLine);
}

std::string RenderWorstMistakes(const SplitResults& results) {
  return JsonArrayOf(
      WorstMistakes(results),
      [&](int64_t i) {
        const Prediction& each = results.predictions[i];
        JsonMembers members = {
            {"image", JsonString(results.name_of(i))},
            {"class", JsonString(results.classes[each.label])},
            {"predicted", JsonString(results.classes[each.predicted])},
            {"confidence", JsonNumber(each.confidence)}};
        if (results.pictures.contains(i))
          members.emplace_back("picture", JsonString(results.pictures.at(i)));
        return JsonObject(members);
      },
      kLine);
}

// A spreadsheet would run what begins like a formula.
std::string CsvText(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : ValidUtf8(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

std::vector<int64_t> WorstMistakes(const SplitResults& results) {
  const std::vector<Prediction>& all = results.predictions;
  std::vector<int64_t> mistakes;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (IsMistake(all[i])) mistakes.push_back(i);
  }
  std::ranges::stable_sort(mistakes, std::greater(),
                           [&](int64_t i) { return all[i].loss; });
  mistakes.resize(std::min(mistakes.size(), kMistakesListed));
  return mistakes;
}

std::vector<Confusion> MostConfused(const SplitResults& results) {
  std::map<std::pair<int64_t, int64_t>, int64_t> counts;
  for (const Prediction& each : results.predictions) {
    if (IsMistake(each)) ++counts[{each.label, each.predicted}];
  }
  std::vector<Confusion> pairs;
  pairs.reserve(counts.size());
  for (const auto& [pair, count] : counts)
    pairs.push_back({pair.first, pair.second, count});
  std::ranges::stable_sort(pairs, std::greater(), &Confusion::count);
  pairs.resize(std::min(pairs.size(), kPairsListed));
  return pairs;
}

std::string RenderReport(const SplitResults& results,
                         const JsonMembers& facts) {
  const Scores scores(results.predictions, results.classes.size());
  JsonMembers members = {{"format_version", JsonInteger(kReportFormatVersion)},
                         {"accuracy", JsonNumber(scores.accuracy)},
                         {"macro_f1", JsonNumber(scores.macro_f1)}};
  members.insert(members.end(), facts.begin(), facts.end());
  members.emplace_back("classes", RenderClasses(results, scores));
  const auto render_pair = [&](const Confusion& pair) {
    return JsonObject(
        {{"class", JsonString(results.classes[pair.label])},
         {"predicted", JsonString(results.classes[pair.predicted])},
         {"count", JsonInteger(pair.count)}});
  };
  members.emplace_back("most_confused",
                       JsonArrayOf(MostConfused(results), render_pair, kLine));
  members.emplace_back("worst_mistakes", RenderWorstMistakes(results));
  members.emplace_back("confusion", RenderMatrix(results));
  return JsonObject(members, "\n  ") + "\n";
}

std::string RenderPredictions(const SplitResults& results) {
  std::string text = "image,class,predicted,confidence\n";
  for (int64_t i = 0; i < std::ssize(results.predictions); ++i) {
    const Prediction& each = results.predictions[i];
    if (each.label == kNoLabel) continue;
    text += Concat(CsvText(results.name_of(i)), ",",
                   CsvText(results.classes[each.label]), ",",
                   CsvText(results.classes[each.predicted]), ",",
                   Fixed(each.confidence, 6), "\n");
  }
  return text;
}

}  // namespace muster::trainer
