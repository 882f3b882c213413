#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {

absl::StatusOr<int> GcVerb(Invocation& invocation) {
  std::optional<absl::Duration> older_than;
  bool recent = false;
  bool dry_run = false;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary =
               "Deletes the stored files that no data set and no job uses any "
               "more. The scheduler also does this by itself, every six hours.",
           .options = {{"older-than", "DURATION",
                        "Jobs that ended longer ago lose their code, inputs, "
                        "outputs, checkpoints and logs, for good. Default: the "
                        "scheduler's retention.",
                        ParsedInto(older_than, ParseDuration)},
                       {"recent", "",
                        "Do not spare the last day's uploads, but only those "
                        "of the last ten minutes that no job or data set has "
                        "taken yet.",
                        Into(recent)},
                       {"dry-run", "", "Only say what would be freed.",
                        Into(dry_run)},
                       JsonOption(json)},
           .examples = {"muster gc", "muster gc --older-than 90d --dry-run"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  v1::CollectGarbageRequest request;
  if (older_than) *request.mutable_older_than() = ToMessage(*older_than);
  request.set_recent(recent);
  request.set_dry_run(dry_run);
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::CollectGarbageResponse result,
                   client.CollectGarbage(request));
  if (json) return Finish(RenderJson(result));
  if (result.spared_bytes() > 0)
    Note(absl::StrCat(
        FormatSize(result.spared_bytes()),
        " that nothing uses are spared, since ",
        recent ? "they are being uploaded, or were in the last ten minutes."
               : "they are less than a day old; --recent takes those too."));
  return Finish(absl::StrCat(
      dry_run ? "Would free " : "Freed ", FormatSize(result.freed_bytes()),
      result.expired_jobs() > 0
          ? ", with the files of " + Count(result.expired_jobs(), "ended job")
          : "",
      ".\n"));
}

}  // namespace muster::cli
