#include "scheduler/metrics/downsampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace muster::scheduler {

void Downsampler::Stretch::Add(const Point& point) {
  if (!std::isfinite(point.value)) {
    if (!not_finite) not_finite = point;
    return;
  }
  if (!lowest || point.value < lowest->value) lowest = point;
  if (!highest || point.value > highest->value) highest = point;
}

void Downsampler::Add(int64_t step, double value) {
  last_ = {count_++, step, value};
  if (count_ <= max_points_) first_points_.push_back(last_);
  if ((last_.place >> length_bits_) == std::ssize(stretches_)) {
    if (std::ssize(stretches_) == (max_points_ - 2) / 3) MergePairs();
    stretches_.resize((last_.place >> length_bits_) + 1);
  }
  stretches_.back().Add(last_);
}

void Downsampler::MergePairs() {
  std::vector<Stretch> merged((stretches_.size() + 1) / 2);
  for (size_t i = 0; i < stretches_.size(); ++i) {
    const auto& [lowest, highest, not_finite] = stretches_[i];
    for (const std::optional<Point>& point : {lowest, highest, not_finite}) {
      if (point) merged[i / 2].Add(*point);
    }
  }
  stretches_ = std::move(merged);
  ++length_bits_;
}

std::vector<Downsampler::Point> Downsampler::Kept() const {
  if (count_ <= max_points_) return first_points_;
  std::vector<Point> kept = {first_points_.front(), last_};
  for (const auto& [lowest, highest, not_finite] : stretches_) {
    for (const std::optional<Point>& point : {lowest, highest, not_finite}) {
      if (point) kept.push_back(*point);
    }
  }
  std::ranges::sort(kept, {}, &Point::place);
  kept.erase(std::ranges::unique(kept, {}, &Point::place).begin(), kept.end());
  return kept;
}

}  // namespace muster::scheduler
