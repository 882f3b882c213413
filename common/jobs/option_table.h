// A job's options, as job.proto describes them on the fields of JobSpec. Flags,
// job files, the help and the scheduler's checks all read this one table.
#ifndef MUSTER_COMMON_JOBS_OPTION_TABLE_H_
#define MUSTER_COMMON_JOBS_OPTION_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/jobs/input_source.h"
#include "common/options/command_line.h"
#include "muster/v1/job.pb.h"
#include "muster/v1/job_option.pb.h"

namespace muster {

struct OptionField {
  const google::protobuf::FieldDescriptor* field = nullptr;
  const v1::JobOption* about = nullptr;
  std::string name;  // With `_` between its words.
  // Null unless it takes a range.
  const google::protobuf::FieldDescriptor* range_end = nullptr;
};

// In the order of job.proto.
const std::vector<OptionField>& OptionFields();

// Their setters store into `spec`. Both arguments must outlive them.
std::vector<Option> SpecOptions(v1::JobSpec& spec, const JobNames& names);

// The option's values as one would type them. None if it is not set, and for
// `after` and `input`, which name other things.
std::vector<std::string> TypedValues(const OptionField& option,
                                     const v1::JobSpec& spec);

// Fills in the options' defaults, and checks their formats and bounds.
absl::Status CompleteOptions(v1::JobSpec& spec);

// Call it for each option that is to override a job, before any is set.
void ClearReplacedLists(std::string_view option, v1::JobSpec& spec);

const Option& Named(const std::vector<Option>& options,
                    const std::string& name);

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_OPTION_TABLE_H_
