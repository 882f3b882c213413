// Readers of the files in which training libraries log their curves.

#ifndef MUSTER_AGENT_CURVES_LOG_READER_H_
#define MUSTER_AGENT_CURVES_LOG_READER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/events/event.h"

namespace muster::agent {

struct LoggedValues {
  absl::flat_hash_map<std::string, Event::Series> series;
  std::map<std::string, std::string> params;  // Values are JSON.
};

// Follows one file as it grows. What is half written waits for a later call.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // Adds what the next stretch of the file holds. Returns whether there was
  // one.
  virtual bool ReadSome(int file, LoggedValues& values) = 0;

  // How many of the file's records have been taken.
  int64_t taken() const { return taken_; }
  // For records that an earlier reader has taken.
  void set_taken(int64_t count) { taken_ = count; }

 protected:
  // Call it for each record. It says whether that one is new.
  bool TakeRecord() {
    if (++seen_ <= taken_) return false;
    taken_ = seen_;
    return true;
  }
  // The next record is the file's first again.
  void Rewind() { seen_ = 0; }

 private:
  int64_t seen_ = 0;
  int64_t taken_ = 0;
};

// Scalars, hyperparameters, and the arguments of Hugging Face's Trainer.
std::unique_ptr<LogReader> MakeTensorBoardReader();
// Lightning's metrics.csv, and its hparams.yaml.
std::unique_ptr<LogReader> MakeCsvLogReader();
std::unique_ptr<LogReader> MakeHparamsReader();

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CURVES_LOG_READER_H_
