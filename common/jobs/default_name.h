#ifndef MUSTER_COMMON_JOBS_DEFAULT_NAME_H_
#define MUSTER_COMMON_JOBS_DEFAULT_NAME_H_

#include <span>
#include <string>

namespace muster {

// The script, module or program that a command runs, looking past interpreters,
// launchers and shells.
std::string DefaultName(std::span<const std::string> command);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_DEFAULT_NAME_H_
