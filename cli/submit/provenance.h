// Where a job's code and software come from.

#ifndef MUSTER_CLI_SUBMIT_PROVENANCE_H_
#define MUSTER_CLI_SUBMIT_PROVENANCE_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/submit/git.h"
#include "common/base/file.h"
#include "muster/v1/job.pb.h"

namespace muster::cli {

// Sets what git has said, or clears it.
void RecordGitState(const std::optional<GitView>& git,
                    v1::Provenance& provenance);

// The folders of the projects that are installed with `pip install -e` for the
// Python that this job would run.
std::vector<Path> EditableProjects(const v1::JobSpec& spec);

// A sorted line `name==version` for each package of a conda or virtual
// environment, going by the names of its files.
std::vector<std::string> ListPackages(const Path& environment);

// "numpy 2.1 to 2.2", "torch added" and the like.
std::vector<std::string> DescribePackageChanges(
    const std::vector<std::string>& before,
    const std::vector<std::string>& now);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_PROVENANCE_H_
