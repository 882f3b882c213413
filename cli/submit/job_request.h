// A job as the user describes it, in flags, in a job file, or in both.

#ifndef MUSTER_CLI_SUBMIT_JOB_REQUEST_H_
#define MUSTER_CLI_SUBMIT_JOB_REQUEST_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/jobs/input_source.h"
#include "common/options/command_line.h"
#include "muster/v1/job_service.pb.h"

namespace muster::cli {

struct JobRequest {
  v1::JobSpec spec;  // Without the digests, which need an upload.
  std::map<std::string, Path> inputs;  // Those that are folders here.
  bool in_place = false;
  Path code;   // The folder to take a snapshot of, if not the current one.
  Path conda;  // Complete reads it into the spec.
  std::vector<Path> secret_files;  // SelectFiles reads them into the spec.
  std::string ignore_file;  // The name of those of the job file's own system.
  JobNames ids_by_name;
};

// Collects the options of a job from a command line. They are kept aside, so
// that they override a job file wherever on the line it is named.
class JobFlags {
 public:
  // All options but those in `except`. This object must outlive the parsing.
  std::vector<Option> Options(const std::vector<std::string>& except = {});

  // The same, for a job whose values are the defaults.
  std::vector<Option> Overrides(const std::vector<std::string>& except);
  bool Has(const std::string& name) const;
  bool empty() const { return given_.empty(); }
  void ApplyTo(JobRequest& request) const;
  // Hands over those that need nothing of this machine, and keeps the rest.
  void MoveTo(v1::DraftJobRequest& request);

  // For `VERB [OPTIONS] -- COMMAND...` and `VERB FILE [OPTIONS]`.
  absl::StatusOr<JobRequest> Resolve(const Arguments& arguments) const;

 private:
  std::vector<std::pair<std::string, std::string>> given_;  // Name and value.
};

// Without what its queue has filled in.
v1::JobSpec SpecAsSubmitted(const v1::Job& job);

// Fills in the defaults and the submitter's PATH, and checks the whole.
absl::Status Complete(JobRequest& request);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_JOB_REQUEST_H_
