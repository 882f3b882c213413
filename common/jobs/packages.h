#ifndef MUSTER_COMMON_JOBS_PACKAGES_H_
#define MUSTER_COMMON_JOBS_PACKAGES_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "muster/v1/job.pb.h"

namespace muster {

// Whether the nodes make the job's software, so that it needs none of the
// submitter's.
inline bool BringsEnvironment(const v1::JobSpec& spec) {
  return !spec.image().empty() || !spec.conda_text().empty() || spec.uv() ||
         spec.pixi();
}

// The error for a job with `uv` or `pixi` whose snapshot lacks that tool's
// file.
inline std::string LackOfLock(std::string_view tool) {
  return absl::StrCat("--", tool, " needs ", tool,
                      ".lock at the top of the snapshot; run `", tool,
                      " lock`, submit from that folder, and check that no "
                      "ignore rule names the file");
}

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_PACKAGES_H_
