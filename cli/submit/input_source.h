// Where an input comes from, as people write it.

#ifndef MUSTER_CLI_SUBMIT_INPUT_SOURCE_H_
#define MUSTER_CLI_SUBMIT_INPUT_SOURCE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/submit/job_request.h"

namespace muster::cli {

struct DatasetName {
  // "birds" or "birds@2"
  static absl::StatusOr<DatasetName> Parse(std::string_view text);

  std::string name;
  int version = 0;  // 0 is the latest.
};

// A number, or the name of another job of the request's pipeline.
absl::StatusOr<int64_t> ParseJobId(std::string_view text,
                                   const JobRequest& request);

// Takes the place of any input of that name.
absl::Status SetInput(const std::string& name, std::string_view source,
                      JobRequest& request);

// What SetInput takes for an input that is no folder here.
std::string TypedSource(const v1::Input& input);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_INPUT_SOURCE_H_
