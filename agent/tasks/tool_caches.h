// Lets the caches of Hugging Face, pip, uv and compilers last from job to job.

#ifndef MUSTER_AGENT_TASKS_TOOL_CACHES_H_
#define MUSTER_AGENT_TASKS_TOOL_CACHES_H_

#include <map>
#include <string>
#include <vector>

#include "agent/environments/build.h"
#include "common/base/account.h"
#include "common/base/file.h"

namespace muster::agent {

struct ToolCaches {
  std::map<std::string, std::string> variables;
  // What an image needs besides the account's home.
  std::vector<Path> folders;
};

// The account's own caches stay in its home, where its tokens and downloads
// are. The rest goes into a folder below `store`, which the node evicts like an
// environment. Call it as that account.
ToolCaches PrepareToolCaches(const Path& store, const UnixAccount& account,
                             const BuildWatcher& watcher);

// Lines of shell that drop an image's own choice of a cache, where that is
// empty and would go with the job. They leave the `given` variables alone.
std::string DropImagesCaches(const std::map<std::string, std::string>& given);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_TOOL_CACHES_H_
