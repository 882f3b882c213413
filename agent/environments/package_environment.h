#ifndef MUSTER_AGENT_ENVIRONMENTS_PACKAGE_ENVIRONMENT_H_
#define MUSTER_AGENT_ENVIRONMENTS_PACKAGE_ENVIRONMENT_H_

#include <map>
#include <string>

#include "common/base/file.h"

namespace muster::agent {

// What conda, uv or pixi has built.
struct PackageEnvironment {
  Path folder;  // In the node's cache. It holds the next two.
  Path prefix;
  // Where the snapshot lay while it was installed, if it was. The job's Python
  // imports from the job's own snapshot what it would have found there.
  Path project;
  std::map<std::string, std::string> variables;
  std::string activation;  // Lines of bash, to run before each command.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_PACKAGE_ENVIRONMENT_H_
