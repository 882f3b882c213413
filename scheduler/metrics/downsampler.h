#ifndef MUSTER_SCHEDULER_METRICS_DOWNSAMPLER_H_
#define MUSTER_SCHEDULER_METRICS_DOWNSAMPLER_H_

#include <cstdint>
#include <optional>
#include <vector>

namespace muster::scheduler {

// Thins a series of any length for display, in one pass and bounded memory. It
// keeps the ends, and of each stretch the lowest and the highest value and the
// first that is not finite, so that no spike is lost.
class Downsampler {
 public:
  struct Point {
    int64_t place = 0;  // In the whole series.
    int64_t step = 0;
    double value = 0;
  };

  static constexpr int kFewestPoints = 5;

  explicit Downsampler(int max_points) : max_points_(max_points) {}

  void Add(int64_t step, double value);

  int64_t count() const { return count_; }
  // All of them, if they are few enough.
  std::vector<Point> Kept() const;

 private:
  struct Stretch {
    void Add(const Point& point);

    std::optional<Point> lowest;
    std::optional<Point> highest;
    std::optional<Point> not_finite;
  };

  // Makes the stretches twice as long.
  void MergePairs();

  const int max_points_;
  int64_t count_ = 0;
  std::vector<Point> first_points_;
  Point last_;
  std::vector<Stretch> stretches_;
  int length_bits_ = 0;  // A stretch has 2 to the power of this many points.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_DOWNSAMPLER_H_
