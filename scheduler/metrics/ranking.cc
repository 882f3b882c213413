#include "scheduler/metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace muster::scheduler {
namespace {

using Words = std::set<std::string, std::less<>>;

// Of valLoss, top1_acc and mAP50, each also without the digits at its end.
Words WordsOf(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 1 && absl::ascii_isupper(name[i]) &&
        absl::ascii_islower(name[i - 1]) && absl::ascii_isalpha(name[i - 2]))
      spaced += ' ';
    spaced += absl::ascii_isalnum(name[i]) ? absl::ascii_tolower(name[i]) : ' ';
  }
  Words words;
  for (const std::string_view word :
       absl::StrSplit(spaced, ' ', absl::SkipEmpty())) {
    words.emplace(word);
    words.emplace(word.substr(0, word.find_last_not_of("0123456789") + 1));
  }
  return words;
}

bool HasAny(const Words& words, std::string_view candidates) {
  for (const std::string_view word : absl::StrSplit(candidates, ' ')) {
    if (words.contains(word)) return true;
  }
  return false;
}

bool IsBetterResult(double result, double other, bool maximize) {
  return !std::isnan(result) &&
         (std::isnan(other) || (maximize ? result > other : result < other));
}

}  // namespace

double RankingGoal::ResultOf(const Summary& summary) const {
  if (by_best) return maximize ? summary.finite_max : summary.finite_min;
  return std::isfinite(summary.last) ? summary.last : NAN;
}

std::optional<size_t> BestOf(std::span<const RankedJob> ranked_jobs,
                             bool maximize) {
  const auto sort_key = [&](const RankedJob& ranked_job) {
    return std::tuple(ranked_job.state == JobState::kSucceeded,
                      maximize ? ranked_job.result : -ranked_job.result,
                      -Number(ranked_job.id));
  };
  std::optional<size_t> best;
  for (size_t i = 0; i < ranked_jobs.size(); ++i) {
    if (ranked_jobs[i].state != JobState::kFailed &&
        !std::isnan(ranked_jobs[i].result) &&
        (!best || sort_key(ranked_jobs[i]) > sort_key(ranked_jobs[*best])))
      best = i;
  }
  return best;
}

std::vector<size_t> InRankedOrder(std::span<const RankedJob> ranked_jobs,
                                  bool maximize) {
  std::vector<size_t> order(ranked_jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return IsBetterResult(ranked_jobs[a].result, ranked_jobs[b].result,
                          maximize);
  });
  if (const std::optional<size_t> best = BestOf(ranked_jobs, maximize))
    std::ranges::stable_partition(order, [&](size_t i) { return i == *best; });
  return order;
}

std::optional<bool> IsHigherBetter(std::string_view metric) {
  const Words words = WordsOf(metric);
  // With these it is something about a score, and not the score.
  if (HasAny(words,
             "neg negative std stddev var variance scale weight time runtime "
             "step steps epoch count diff gap drop delta threshold"))
    return std::nullopt;
  if (words.contains("loss")) return false;  // Even dice_loss.
  const bool lower = HasAny(words,
                            "error err perplexity ppl nll mse rmse mae mape "
                            "wer cer fid regret brier");
  const bool higher = HasAny(words,
                             "acc accuracy auc auroc f1 r2 precision recall "
                             "reward bleu rouge iou miou dice map psnr ssim");
  if (lower == higher)
    return !lower && words.contains("score") ? std::optional(true)
                                             : std::nullopt;
  return higher;
}

std::optional<RankingGoal> GuessGoal(
    const std::map<std::string, int>& metrics) {
  std::optional<RankingGoal> goal;
  std::tuple<bool, int, bool> highest;
  for (const auto& [name, jobs] : metrics) {
    const std::optional<bool> maximize = IsHigherBetter(name);
    if (!maximize) continue;
    const Words words = WordsOf(name);
    // Test data is for the final score, and should choose only if nothing else
    // can.
    int fitness = HasAny(words, "train training") ? 0 : 1;
    if (words.contains("test")) fitness = 2;
    if (HasAny(words, "val valid validation eval dev kept")) fitness = 3;
    if (const std::tuple likeness(jobs > 1, fitness, *maximize);
        !goal || likeness > highest) {
      goal = {name, *maximize};
      highest = likeness;
    }
  }
  return goal;
}

}  // namespace muster::scheduler
