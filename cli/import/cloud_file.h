// Reads the job files of Azure ML and Batch AI as ordinary jobs.

#ifndef MUSTER_CLI_IMPORT_CLOUD_FILE_H_
#define MUSTER_CLI_IMPORT_CLOUD_FILE_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/azure_automl.h"
#include "cli/submit/job_request.h"
#include "common/options/command_line.h"

namespace muster::cli {

struct CloudJobs {
  // Complete, and for a pipeline in the order of ReadPipelineFile.
  std::vector<JobRequest> jobs;
  bool is_pipeline = false;
  std::optional<AutoMlJob> automl;  // Instead of `jobs`.
};

// No jobs unless the only operand is such a file. It tells the user what it
// leaves out. What the jobs need and only the cloud has is an error, but for a
// dry run a note.
absl::StatusOr<CloudJobs> ReadCloudFile(const Arguments& arguments,
                                        const JobFlags& flags, bool dry_run,
                                        bool takes_automl = false);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_CLOUD_FILE_H_
