#include "scheduler/core/sweep.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace muster::scheduler {
namespace {

// `fraction` is from 0 up to 1.
std::string ValueAt(const v1::Sweep::Parameter& parameter, double fraction) {
  const v1::Sweep::Range& range = parameter.range();
  if (!parameter.choices().empty())
    return parameter.choices()[static_cast<int>(
        fraction * static_cast<double>(parameter.choices().size()))];
  const double end = range.integer() ? range.max() + 1 : range.max();
  const double value =
      range.log()
          ? std::exp(std::lerp(std::log(range.min()), std::log(end), fraction))
          : std::lerp(range.min(), end, fraction);
  const double within = std::clamp(range.integer() ? std::floor(value) : value,
                                   range.min(), range.max());
  if (range.integer()) return absl::StrCat(static_cast<int64_t>(within));
  // Six digits read well. A narrow range needs more to tell its values apart.
  const double size = std::max(std::abs(range.min()), std::abs(range.max()));
  return absl::StrFormat(
      "%.*g", range.max() - range.min() < size / 100 ? 15 : 6, within);
}

}  // namespace

Params ParamsOfTrial(const v1::Sweep& sweep, int index) {
  Params params;
  if (sweep.search() == v1::Sweep::SEARCH_RANDOM) {
    // The standard fixes these two, unlike its distributions.
    std::seed_seq seeds = {sweep.seed(), sweep.seed() >> 32, int64_t{index}};
    std::mt19937_64 generator(seeds);
    for (const v1::Sweep::Parameter& parameter : sweep.parameters())
      params[parameter.name()] =
          ValueAt(parameter, static_cast<double>(generator() >> 11) * 0x1p-53);
    return params;
  }
  for (int i = sweep.parameters_size() - 1; i >= 0; --i) {
    const v1::Sweep::Parameter& parameter = sweep.parameters(i);
    params[parameter.name()] =
        parameter.choices(index % parameter.choices_size());
    index /= parameter.choices_size();
  }
  return params;
}

std::vector<int64_t> RungSteps(const v1::Sweep& sweep) {
  const v1::Sweep::EarlyStopping& rule = sweep.early_stopping();
  std::vector<int64_t> steps;
  if (rule.min_steps() == 0) return steps;
  const int64_t end =
      std::min(rule.max_steps() > 0 ? rule.max_steps() : INT64_MAX,
               INT64_MAX / rule.factor());
  for (int64_t step = rule.min_steps(); step < end; step *= rule.factor())
    steps.push_back(step);
  return steps;
}

bool IsPromoted(const v1::Sweep& sweep, const Rung& rung, double result) {
  const int64_t better =
      std::ranges::count_if(std::views::values(rung), [&](double other) {
        return std::isfinite(other) &&
               (sweep.maximize() ? other > result : other < result);
      });
  return std::isfinite(result) &&
         better < std::max<int64_t>(
                      1, std::ssize(rung) / sweep.early_stopping().factor());
}

}  // namespace muster::scheduler
