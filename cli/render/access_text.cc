#include "cli/render/access_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "cli/render/table.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

std::string ToTheSecond(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", FromMessage(time),
                          absl::LocalTimeZone());
}

}  // namespace

std::string RenderTokens(std::span<const v1::Token> tokens) {
  Table table = {{"ID", "KIND", "HOLDER", "MADE", "EXPIRES", "LABEL"}};
  for (const v1::Token& token : tokens)
    table.push_back(
        {token.id(),
         absl::AsciiStrToLower(absl::StrReplaceAll(
             v1::Token::Kind_Name(token.kind()), {{"KIND_", ""}, {"_", " "}})),
         token.holder(), ToTheSecond(token.create_time()),
         token.has_expire_time() ? ToTheSecond(token.expire_time()) : "never",
         token.label()});
  return RenderTable(table);
}

std::string RenderAudit(std::span<const v1::AuditEntry> entries) {
  Table table = {{"TIME", "USER", "ACTION", "RESULT", "SUBJECT"}};
  for (const v1::AuditEntry& entry : entries)
    table.push_back({ToTheSecond(entry.time()), entry.user(), entry.action(),
                     entry.result(), entry.subject()});
  return RenderTable(table);
}

}  // namespace muster::cli
