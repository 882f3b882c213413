#ifndef MUSTER_CLI_RENDER_STACK_TEXT_H_
#define MUSTER_CLI_RENDER_STACK_TEXT_H_

#include <cstdint>
#include <string>

#include "muster/v1/job_service.pb.h"

namespace muster::cli {

// With `all`, also the threads that are not the ranks' main ones.
std::string RenderStacks(int64_t job, const v1::GetStacksResponse& stacks,
                         bool all);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_STACK_TEXT_H_
