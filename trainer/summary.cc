#include "trainer/summary.h"

#include <iomanip>
#include <vector>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

constexpr size_t kClassesInTable = 20;

}  // namespace

void TellScores(const SplitResults& results, const Scoring& scoring,
                ProgressReporter& reporter) {
  const Scores scores(results.predictions, results.classes.size());
  std::vector<std::string> never_predicted;
  std::vector<std::string> never_seen;
  const bool tabulates = results.classes.size() <= kClassesInTable;
  if (tabulates) reporter.Say("precision  recall     F1  images  class");
  for (size_t i = 0; i < scores.classes.size(); ++i) {
    const ClassScores& of_class = scores.classes[i];
    if (of_class.predicted == 0) never_predicted.push_back(results.classes[i]);
    if (of_class.support == 0) never_seen.push_back(results.classes[i]);
    if (tabulates)
      reporter.Say(Concat(std::setw(9), Fixed(of_class.precision, 3),
                          std::setw(8), Fixed(of_class.recall, 3), std::setw(7),
                          Fixed(of_class.f1, 3), std::setw(8), of_class.support,
                          "  ", results.classes[i]));
  }
  if (!never_predicted.empty())
    reporter.Say(
        "Warning: precision is given as 0 for the classes that were never "
        "predicted: " +
        ListSome(never_predicted, kClassesInTable));
  if (!never_seen.empty())
    reporter.Say(
        "Warning: recall is given as 0 for the classes without a held-out "
        "image: " +
        ListSome(never_seen, kClassesInTable));
  if (scoring.split == "train")
    reporter.Say(
        "Warning: nothing was held out, so these scores say nothing of new "
        "images.");
  if (const std::vector<Confusion> pairs = MostConfused(results);
      !pairs.empty())
    reporter.Say(Concat("Most confused: ", results.classes[pairs[0].label],
                        " taken for ", results.classes[pairs[0].predicted],
                        ", ", Count(pairs[0].count, "time"), "."));
  reporter.Say(
      Concat("Accuracy ", Percent(scores.accuracy), " and macro F1 ",
             Fixed(scores.macro_f1, 3), " on ",
             Count(scores.images, scoring.split + " image"),
             ", with the weights of epoch ", scoring.epoch,
             scoring.split_chose_epoch ? ", which these images chose." : "."));
}

}  // namespace muster::trainer
