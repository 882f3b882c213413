#ifndef MUSTER_CLI_RENDER_PROGRESS_BAR_H_
#define MUSTER_CLI_RENDER_PROGRESS_BAR_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "common/base/clock.h"

namespace muster::cli {

// A line on standard error that redraws itself, with the rate and the time
// left. It shows on a terminal only, and not for quick work.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label) : label_(std::move(label)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  void operator()(int64_t done_bytes, int64_t total_bytes);
  void Clear();

 private:
  const std::string label_;
  absl::Time start_ = SteadyNow();
  absl::Time last_drawn_ = absl::InfinitePast();
  int64_t total_bytes_ = 0;
  bool shown_ = false;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_PROGRESS_BAR_H_
