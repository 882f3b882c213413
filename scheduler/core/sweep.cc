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
std::string ValueAt(const Sweep::Parameter& parameter, double fraction) {
  if (!parameter.choices.empty())
    return parameter.choices[static_cast<size_t>(
        fraction * static_cast<double>(parameter.choices.size()))];
  const double end = parameter.integer ? parameter.max + 1 : parameter.max;
  const double value = parameter.log
                           ? std::exp(std::lerp(std::log(parameter.min),
                                                std::log(end), fraction))
                           : std::lerp(parameter.min, end, fraction);
  const double within =
      std::clamp(parameter.integer ? std::floor(value) : value, parameter.min,
                 parameter.max);
  if (parameter.integer) return absl::StrCat(static_cast<int64_t>(within));
  // Six digits read well. A narrow range needs more to tell its values apart.
  const double size =
      std::max(std::abs(parameter.min), std::abs(parameter.max));
  return absl::StrFormat(
      "%.*g", parameter.max - parameter.min < size / 100 ? 15 : 6, within);
}

}  // namespace

Params Sweep::ParamsOfTrial(int index) const {
  Params params;
  if (random) {
    // The standard fixes these two, unlike its distributions.
    std::seed_seq seeds = {seed, seed >> 32, int64_t{index}};
    std::mt19937_64 generator(seeds);
    for (const Parameter& parameter : parameters)
      params[parameter.name] =
          ValueAt(parameter, static_cast<double>(generator() >> 11) * 0x1p-53);
    return params;
  }
  size_t rest = index;
  for (const Parameter& parameter : std::views::reverse(parameters)) {
    params[parameter.name] = parameter.choices[rest % parameter.choices.size()];
    rest /= parameter.choices.size();
  }
  return params;
}

std::vector<int64_t> Sweep::RungSteps() const {
  std::vector<int64_t> steps;
  if (min_steps == 0) return steps;
  const int64_t end =
      std::min(max_steps > 0 ? max_steps : INT64_MAX, INT64_MAX / factor);
  for (int64_t step = min_steps; step < end; step *= factor)
    steps.push_back(step);
  return steps;
}

bool Sweep::Promotes(const Rung& rung, double result) const {
  const int64_t better = std::ranges::count_if(
      std::views::values(rung),
      [&](double other) { return IsBetter(other, result); });
  return std::isfinite(result) &&
         better < std::max<int64_t>(1, std::ssize(rung) / factor);
}

bool Sweep::IsBetter(double result, double other) const {
  return std::isfinite(result) &&
         (!std::isfinite(other) ||
          (maximize ? result > other : result < other));
}

}  // namespace muster::scheduler
