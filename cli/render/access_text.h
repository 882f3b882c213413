#ifndef MUSTER_CLI_RENDER_ACCESS_TEXT_H_
#define MUSTER_CLI_RENDER_ACCESS_TEXT_H_

#include <span>
#include <string>

#include "muster/v1/access_service.pb.h"

namespace muster::cli {

// Tokens and the audit log as people read them.
std::string RenderTokens(std::span<const v1::Token> tokens);
std::string RenderAudit(std::span<const v1::AuditEntry> entries);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_ACCESS_TEXT_H_
