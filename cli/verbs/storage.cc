// The verbs that show and free what is stored.
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/data_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::cli {

absl::StatusOr<int> StorageVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Shows how much you store, and your largest jobs and "
                      "data sets. An admin sees every user's. "
                      "`muster remove` and `muster data remove` free it.",
           .options = {JsonOption(json)},
           .examples = {"muster storage"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::ReportStorageResponse report,
                   client.ReportStorage());
  return Finish(json ? RenderJson(report) : RenderStorage(report));
}

absl::StatusOr<int> RemoveVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]"},
           .summary = "Deletes the files, logs and metrics of jobs that have "
                      "ended, for good. What other jobs and data sets use "
                      "stays. The jobs are still listed, and their usage still "
                      "counts.",
           .options = {JsonOption(json)},
           .examples = {"muster remove 12 13"}}));
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   invocation.JobIds(arguments));
  v1::RemoveJobsRequest request;
  request.mutable_ids()->Add(ids.begin(), ids.end());
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::RemoveJobsResponse removed,
                   client.RemoveJobs(request));
  if (json) return Finish(RenderJson(removed));
  return Finish(absl::StrCat("Removed the files, logs and metrics of ",
                             Count(std::ssize(ids), "job"), ". Freed ",
                             FormatSize(removed.freed_bytes()), ".\n"));
}

}  // namespace muster::cli
