#ifndef MUSTER_TRAINER_CHECKPOINT_CHECKPOINT_WRITER_H_
#define MUSTER_TRAINER_CHECKPOINT_CHECKPOINT_WRITER_H_

#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <utility>

namespace muster::trainer {

// Writes and commits checkpoints in the background, and says how often that can
// be afforded. It keeps the last two files.
class CheckpointWriter {
 public:
  using Clock = std::chrono::steady_clock;

  // Without an events file nothing is committed.
  CheckpointWriter(std::filesystem::path folder, std::string events_file)
      : folder_(std::move(folder)), events_file_(std::move(events_file)) {}

  // When the one before is written, and checkpoints have taken a hundredth of
  // the time; and no more than once a second.
  bool IsDue() const;

  // `encode` runs in the background. `began` is when the caller began to
  // prepare it, which counts towards the cost. A failure is only a warning.
  void Write(std::string name, Clock::time_point began,
             std::function<std::string()> encode);

  void Wait();

 private:
  void WriteAndCommit(const std::string& name, const std::string& bytes);

  const std::filesystem::path folder_;
  const std::string events_file_;
  std::deque<std::string> names_;  // The background's own.
  std::atomic<Clock::time_point> due_ = Clock::now() + std::chrono::seconds(1);
  std::jthread background_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_CHECKPOINT_CHECKPOINT_WRITER_H_
