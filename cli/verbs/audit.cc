#include "absl/strings/str_cat.h"
#include "cli/render/access_text.h"
#include "cli/render/console.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<int> AuditVerb(Invocation& invocation) {
  int limit = 50;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Lists who changed what, or tried to, newest first. It "
                      "is for admins.",
           .options = {{"limit", "N",
                        "At most this many; 0 is all. Default: 50.",
                        Into(limit, 0, INT32_MAX)},
                       JsonOption(json)},
           .examples = {"muster audit --limit 0 | grep CancelJob"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::AuditEntry> entries,
                   client.ListAuditEntries(limit));
  return Finish(json ? RenderJson(entries) : RenderAudit(entries));
}

}  // namespace muster::cli
