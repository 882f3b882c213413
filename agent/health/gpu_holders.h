// Tells whose a process on a GPU is.

#ifndef MUSTER_AGENT_HEALTH_GPU_HOLDERS_H_
#define MUSTER_AGENT_HEALTH_GPU_HOLDERS_H_

#include <sys/types.h>

#include <string>

#include "agent/discovery/nvml.h"
#include "common/base/file.h"

namespace muster::agent {

// Whether the process descends from the supervisor of a task in this directory.
bool BelongsToTask(pid_t pid, const Path& tasks_directory);

// Whether this agent can see the process, which from a container it cannot.
bool IsVisible(pid_t pid);

// Whether it is a small part of a desktop, or an MPS server. Neither computes
// anything of its own, so neither holds the GPU.
bool IsBackground(const GpuProcess& process);

// "ada's python (pid 4242, 3 GiB)"
std::string DescribeHolder(const GpuProcess& process);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_HEALTH_GPU_HOLDERS_H_
