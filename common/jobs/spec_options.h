// The one list of those options of a job that name no file of the submitter's.
// Flags, job files and the help come from it, and through the scheduler's
// DraftJob, Python's keywords and the web page's form.
#ifndef MUSTER_COMMON_JOBS_SPEC_OPTIONS_H_
#define MUSTER_COMMON_JOBS_SPEC_OPTIONS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/jobs/input_source.h"
#include "common/options/command_line.h"

namespace muster {

// They store into `target`. Both arguments must outlive them.
std::vector<Option> SpecOptions(v1::JobSpec& target, const JobNames& names);

// Call it for each option that is to override a job, before any is set.
void ClearReplacedLists(std::string_view option, v1::JobSpec& spec);

const Option& Named(const std::vector<Option>& options,
                    const std::string& name);

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_SPEC_OPTIONS_H_
