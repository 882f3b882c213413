#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/client/download.h"
#include "cli/render/console.h"
#include "cli/render/data_text.h"
#include "cli/render/job_sheet.h"
#include "cli/render/json.h"
#include "cli/render/run_text.h"
#include "cli/verbs/verbs.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "common/options/command_line.h"
#include "common/rpc/time_messages.h"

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

std::string DescribeNoFiles(int64_t id, const absl::StatusOr<v1::Job>& job,
                            bool code) {
  if (code) return absl::StrCat("Job ", id, " brought no files.");
  return absl::StrCat("Job ", id,
                      job.ok() && !job->has_end_time()
                          ? " has saved no files yet."
                          : " left no files.");
}

absl::StatusOr<std::vector<v1::FileEntry>> ListPath(
    const Client& client, v1::ListOutputsRequest request,
    const std::string& typed) {
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> all,
                   client.ListOutputs(std::move(request)));
  for (const std::string& path : Spellings(typed)) {
    std::vector<v1::FileEntry> entries;
    std::ranges::copy_if(all, std::back_inserter(entries),
                         [&](const v1::FileEntry& entry) {
                           return path.empty() || IsWithin(entry.path(), path);
                         });
    if (!entries.empty() || path.empty()) return entries;
  }
  return absl::NotFoundError(
      absl::StrCat("the job has no '", Printable(typed),
                   "'; without a path, `muster ls` lists all that it has"));
}

}  // namespace

absl::StatusOr<int> LsVerb(Invocation& invocation) {
  bool json = false;
  int attempt = 0;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [PATH]"},
           .summary = "Lists the files that `muster get` would download, also "
                      "while the job runs.",
           .options = {{"attempt", "A",
                        "All that this attempt left, half-written files too.",
                        Into(attempt, 1, INT32_MAX)},
                       JsonOption(json)},
           .examples = {"muster ls 12", "muster ls 12 checkpoint-500"}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  v1::ListOutputsRequest request;
  request.set_id(id);
  request.set_attempt(attempt);
  ASSIGN_OR_RETURN(
      const std::vector<v1::FileEntry> entries,
      ListPath(client, request,
               arguments.operands.empty() ? "" : arguments.operands.front()));
  if (json) return Finish(RenderJson(entries));
  if (entries.empty())
    Note(DescribeNoFiles(id, client.GetJob(id), /*code=*/false));
  return Finish(RenderFiles(entries));
}

absl::StatusOr<int> GetVerb(Invocation& invocation) {
  Path folder;
  bool json = false;
  int attempt = 0;
  bool checkpoint = false;
  bool code = false;
  std::string run;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [PATH] [--to DIR]"},
           .summary =
               "Downloads what a job has written in ./outputs and elsewhere in "
               "its folder, or just one file or folder of that. "
               "A job that has not ended gives its last save. A sweep gives "
               "its best trial's. Files of the same "
               "name are replaced.",
           .options =
               {{"to", "DIR", "Where to put them. Default: job-ID.",
                 Into(folder)},
                {"attempt", "A",
                 "All that this attempt left, half-written files too.",
                 Into(attempt, 1, INT32_MAX)},
                {"checkpoint", "",
                 "The job's last checkpoint instead, or the one that PATH "
                 "names; also while it runs.",
                 Into(checkpoint)},
                {"run", "RUN",
                 "Only the folder of this one of its MLflow runs.", Into(run)},
                {"code", "", "The snapshot that the job started in, instead.",
                 Into(code)},
                JsonOption(json)},
           .examples = {"muster get 12 --to results",
                        "muster get 12 report.json --to ."}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  std::string path =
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
  if (!run.empty()) {
    ASSIGN_OR_RETURN(const std::vector<v1::Run> runs, client.ListRuns(id));
    ASSIGN_OR_RETURN(const v1::Run found, FindRun(runs, run, id));
    if (found.folder().empty())
      return absl::NotFoundError(
          absl::StrCat("the run ", Printable(run), " has logged no files"));
    path = Path(found.folder()) / path;
    if (found.folder() != ".") download.Unwrap(found.folder());
  }
  absl::Status status;
  for (const std::string& spelling : Spellings(path)) {
    v1::ReadOutputsRequest request;
    request.set_id(id);
    request.set_path(spelling);
    request.set_attempt(attempt);
    request.set_checkpoint(checkpoint);
    request.set_code(code);
    status = download.Read([&](bool takes_urls) {
      request.set_takes_urls(takes_urls);
      return client.ReadOutputs(
          request, [&](const v1::ReadOutputsResponse& response) {
            if (!response.withheld().empty())
              Note("Left out, since they hold a secret of the job: " +
                   ListSome(std::vector(response.withheld().begin(),
                                        response.withheld().end()),
                            10));
            return download.Add(response.parts());
          });
    });
    if (!absl::IsNotFound(status)) break;
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries, download.Finish());

  const absl::StatusOr<v1::Job> job = client.GetJob(id);
  Note(entries.empty() ? DescribeNoFiles(id, job, code)
                       : DescribeDownload(entries, folder));
  if (!job.ok() || checkpoint || code)
    return Finish(json ? RenderJson(entries) : "");
  if (job->spec().has_sweep()) {
    Note(absl::StrCat("They are of the best trial: ", DescribeBestTrial(*job),
                      "."));
  } else if (attempt == 0 && !job->has_end_time()) {
    if (job->has_save())
      Note(absl::StrCat(
          "The job has not ended, and these are from its last save, ",
          RoundedDuration(absl::Now() - FromMessage(job->save().store_time())),
          " ago."));
  } else if (attempt == 0 ? job->incomplete()
                          : job->attempts(attempt - 1).incomplete()) {
    Note("A node was lost, so its last files may be missing.");
  }
  return Finish(json ? RenderJson(entries) : "");
}

}  // namespace muster::cli
