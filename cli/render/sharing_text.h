// Queues and users as people read them.

#ifndef MUSTER_CLI_RENDER_SHARING_TEXT_H_
#define MUSTER_CLI_RENDER_SHARING_TEXT_H_

#include <span>
#include <string>

#include "muster/v1/sharing_service.pb.h"

namespace muster::cli {

std::string RenderQueues(std::span<const v1::Queue> queues);
std::string RenderUsers(std::span<const v1::User> users);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_SHARING_TEXT_H_
