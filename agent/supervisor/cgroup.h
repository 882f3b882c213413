// The files of cgroups, of version 1 and 2.

#ifndef MUSTER_AGENT_SUPERVISOR_CGROUP_H_
#define MUSTER_AGENT_SUPERVISOR_CGROUP_H_

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"

namespace muster::agent {

// In place of a controller's name, for the one hierarchy of version 2.
inline constexpr char kUnified[] = "";

// A process's cgroups, by the controllers of version 1 and by kUnified.
using Cgroups = std::map<std::string, Path>;
Cgroups CgroupsOf(pid_t pid);

bool IsUnified(const Path& cgroup);

bool SetCgroupFile(const Path& file, const absl::AlphaNum& value);

// Version 2 gives a cgroup only the controllers that its parent hands down.
void HandDownControllers(const Path& cgroup);

std::vector<pid_t> ProcessesIn(const Path& cgroup);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_CGROUP_H_
