#include "cli/client/download.h"
#include "cli/render/job_sheet.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

// People also name an output as the job saw it: ./outputs/model.pt.
std::vector<std::string> Spellings(const std::string& typed) {
  std::string path = (Path(typed) / "").lexically_normal().parent_path();
  if (path == ".") path.clear();
  if (path == "outputs") return {path, ""};
  if (path.starts_with("outputs/"))
    return {path, path.substr(path.find('/') + 1)};
  return {path};
}

}  // namespace

absl::StatusOr<int> GetVerb(Invocation& invocation) {
  Path folder;
  bool json = false;
  int attempt = 0;
  bool checkpoint = false;
  bool code = false;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [PATH] [--to DIR]"},
           .summary = "Downloads what an ended job left in ./outputs, and the "
                      "other files that it made; or just one file or folder of "
                      "them. A sweep gives its best trial's. Files of the same "
                      "name are replaced.",
           .options =
               {{"to", "DIR", "Where to put them. Default: job-ID.",
                 Into(folder)},
                {"attempt", "A",
                 "What this attempt left. Default: the last that started.",
                 Into(attempt, 1, INT32_MAX)},
                {"checkpoint", "",
                 "The job's last checkpoint instead, or the one that PATH "
                 "names; also while it runs.",
                 Into(checkpoint)},
                {"code", "", "The snapshot that the job started in, instead.",
                 Into(code)},
                JsonOption(json)},
           .examples = {"muster get 12 --to results",
                        "muster get 12 report.json --to ."}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  const std::string path =
      arguments.operands.empty() ? "" : arguments.operands.front();
  if (code && (checkpoint || attempt != 0))
    return absl::InvalidArgumentError(
        "--code is the same for every attempt; leave out --attempt and "
        "--checkpoint");
  if (checkpoint && attempt != 0)
    return absl::InvalidArgumentError(
        "--checkpoint fetches the last one of any attempt; leave out "
        "--attempt");
  if (folder.empty()) folder = absl::StrCat("job-", id);
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());

  Download download(folder);
  absl::Status status;
  for (const std::string& spelling : Spellings(path)) {
    v1::ReadOutputsRequest request;
    request.set_id(id);
    request.set_path(spelling);
    request.set_attempt(attempt);
    request.set_checkpoint(checkpoint);
    request.set_code(code);
    status = client.ReadOutputs(request,
                                [&](const v1::ReadOutputsResponse& response) {
                                  return download.Add(response.parts());
                                });
    if (!absl::IsNotFound(status)) break;
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries, download.Finish());

  Note(entries.empty()
           ? absl::StrCat("Job ", id, code ? " brought" : " left", " no files.")
           : DescribeDownload(entries, folder));
  const absl::StatusOr<v1::Job> job = client.GetJob(id);
  if (!job.ok() || checkpoint || code)
    return Finish(json ? RenderJson(entries) : "");
  if (job->spec().has_sweep()) {
    Note(absl::StrCat("They are of the best trial: ", DescribeBestTrial(*job),
                      "."));
  } else if (attempt == 0 ? job->incomplete()
                          : job->attempts(attempt - 1).incomplete()) {
    Note(
        "A node was lost before its outputs were stored, so those are "
        "missing.");
  }
  return Finish(json ? RenderJson(entries) : "");
}

}  // namespace muster::cli
