#ifndef MUSTER_CLI_RENDER_LOG_PRINTER_H_
#define MUSTER_CLI_RENDER_LOG_PRINTER_H_

#include <cstdint>
#include <map>
#include <optional>

#include "absl/status/status.h"
#include "muster/v1/job_service.pb.h"

namespace muster::cli {

// Prints log chunks as they come. One rank's bytes pass untouched. Where ranks
// mix, each line begins with "[rank] ". A timestamp goes before that.
class LogPrinter {
 public:
  explicit LogPrinter(const v1::StreamLogsRequest& request)
      : one_rank_(request.has_rank()),
        timestamps_(request.timestamps()),
        starts_late_(request.has_tail_lines()) {}

  absl::Status Add(const v1::StreamLogsResponse& chunk);

  // Whether the last byte printed leaves the cursor within a line.
  bool IsWithinLine() const { return last_byte_ != '\n'; }

 private:
  const bool one_rank_;
  const bool timestamps_;
  const bool starts_late_;
  std::map<int, int64_t> ends_;  // By rank.
  int last_rank_ = 0;
  char last_byte_ = '\n';
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_LOG_PRINTER_H_
