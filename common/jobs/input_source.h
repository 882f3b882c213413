// Where an input comes from, as people write it.
#ifndef MUSTER_COMMON_JOBS_INPUT_SOURCE_H_
#define MUSTER_COMMON_JOBS_INPUT_SOURCE_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "muster/v1/job.pb.h"

namespace muster {

// In a pipeline: the ids that its jobs' names stand for.
using JobNames = std::map<std::string, int64_t, std::less<>>;

struct DatasetName {
  // "birds" or "birds@2"
  static absl::StatusOr<DatasetName> Parse(std::string_view text);

  std::string name;
  int version = 0;  // 0 is the latest.
};

// An id, or else a name that only the scheduler can look up.
struct JobReference {
  int64_t id = 0;
  std::string name;
};

// In a pipeline, a name must be one of its own.
absl::StatusOr<JobReference> ParseJobReference(std::string_view text,
                                               const JobNames& jobs);

// Whether it cannot be a folder of the submitter's.
bool HasSourcePrefix(std::string_view source);

// Any source but such a folder. TypedSource is the reverse.
absl::StatusOr<v1::Input> ParseInput(std::string_view source,
                                     const JobNames& jobs);
std::string TypedSource(const v1::Input& input);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_INPUT_SOURCE_H_
