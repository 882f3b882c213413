#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/client/download.h"
#include "cli/render/console.h"
#include "cli/render/data_text.h"
#include "cli/render/json.h"
#include "cli/render/progress_bar.h"
#include "cli/submit/job_options.h"
#include "cli/submit/snapshot.h"
#include "cli/submit/submit.h"
#include "cli/verbs/invocation.h"
#include "cli/verbs/verbs.h"
#include "common/base/file.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/input_source.h"
#include "common/jobs/job_spec.h"

namespace muster::cli {
namespace {

struct DataOptions {
  std::vector<std::string> operands;  // After the action.
  Path to;
  bool on_nodes = false;
  bool purge = false;
  bool is_private = false;
  v1::Readers readers;
  bool json = false;

  int ChoicesOfReaders() const {
    return (is_private ? 1 : 0) + (readers.everyone() ? 1 : 0) +
           (readers.queues().empty() ? 0 : 1);
  }
};

void NoteWithheld(const Client& client, const v1::AddDatasetRequest& added) {
  v1::ListOutputsRequest request;
  request.set_id(added.job());
  std::vector<std::string> paths;
  for (const v1::FileEntry& entry :
       client.ListOutputs(request).value_or(std::vector<v1::FileEntry>())) {
    if (entry.holds_secret() && entry.path().starts_with(added.job_path()))
      paths.push_back(Printable(entry.path()));
  }
  if (!paths.empty())
    Note("Left out, since they hold a secret of the job: " +
         ListSome(paths, 10));
}

absl::StatusOr<int> AddData(const Invocation& invocation,
                            const DataOptions& options) {
  v1::AddDatasetRequest request;
  RETURN_IF_ERROR(At("a data set's name", CheckPlainName(options.operands[0])));
  request.set_name(options.operands[0]);
  const std::string& folder = options.operands[1];
  if (options.ChoicesOfReaders() > 0)
    *request.mutable_readers() = options.readers;
  Selection selection;
  if ((folder.starts_with("job:") || absl::StrContains(folder, "://")) &&
      !options.on_nodes) {
    ASSIGN_OR_RETURN(const v1::Input source, ParseInput(folder, {}));
    request.set_bucket_url(source.bucket_url());
    request.set_job(source.job());
    if (!source.job_name().empty()) {
      ASSIGN_OR_RETURN(const int64_t id,
                       invocation.ResolveJob(source.job_name()));
      request.set_job(id);
    }
    request.set_job_path(source.job_path());
  } else if (options.on_nodes) {
    RETURN_IF_ERROR(CheckNodePath(folder));
    request.set_node_path(folder);
  } else {
    ASSIGN_OR_RETURN(selection, Exists(folder) && !IsDirectory(folder)
                                    ? SelectOneFile(folder)
                                    : SelectInput(folder));
    for (const std::string& note : selection.notes) Note(note);
    if (selection.files.empty())
      return absl::InvalidArgumentError(absl::StrCat(
          folder, " is empty; check the path, and that its disk is mounted"));
  }
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (!selection.files.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_digest(),
                     SendFolder(client, std::move(selection), request.name()));
  }
  ASSIGN_OR_RETURN(const v1::AddDatasetResponse added,
                   client.AddDataset(request));
  if (request.job() != 0) NoteWithheld(client, request);
  const std::string name = NameOf(added.dataset());
  Note(absl::StrCat(added.unchanged() ? "Unchanged since " : "Added ", name,
                    ": ", DescribeContent(added.dataset()), ", for ",
                    DescribeReaders(added.dataset().readers()),
                    ". Use it with --input data=", request.name()));
  return Finish(options.json ? RenderJson(added) : name + "\n");
}

absl::StatusOr<int> ListData(const Invocation& invocation,
                             const DataOptions& options) {
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Dataset> datasets,
                   client.ListDatasets());
  if (options.json) return Finish(RenderJson(datasets));
  if (datasets.empty())
    Note("There is no data set yet; `muster data add NAME DIR` makes one.");
  return Finish(datasets.empty() ? "" : RenderDatasets(datasets));
}

absl::StatusOr<int> ShowData(const Invocation& invocation,
                             const DataOptions& options) {
  ASSIGN_OR_RETURN(const DatasetName wanted,
                   DatasetName::Parse(options.operands[0]));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::GetDatasetResponse shown,
                   client.GetDataset(wanted.name, wanted.version));
  return Finish(options.json ? RenderJson(shown) : RenderDataset(shown));
}

absl::StatusOr<int> GetData(const Invocation& invocation,
                            const DataOptions& options) {
  ASSIGN_OR_RETURN(const DatasetName wanted,
                   DatasetName::Parse(options.operands[0]));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::GetDatasetResponse shown,
                   client.GetDataset(wanted.name, wanted.version));
  v1::ReadDatasetRequest request;
  request.set_name(wanted.name);
  request.set_version(shown.dataset().version());
  if (options.operands.size() > 1)
    request.set_path((Path(options.operands[1]) / "")
                         .lexically_normal()
                         .parent_path()
                         .native());
  const Path folder = options.to.empty() ? Path(wanted.name) : options.to;
  // That is where the original often is, with changes that were never added.
  if (options.to.empty() && Exists(folder))
    return absl::InvalidArgumentError(
        absl::StrCat("./", wanted.name,
                     " exists; name another folder with --to, or that one to "
                     "replace its files"));
  Download download(folder);
  ProgressBar bar("Fetching " + wanted.name);
  RETURN_IF_ERROR(download.Read([&](bool takes_urls) {
    request.set_takes_urls(takes_urls);
    int64_t bytes = 0;
    return client.ReadDataset(
        request, [&](const v1::ReadDatasetResponse& response) {
          for (const v1::FilePart& part : response.parts())
            bytes += std::ssize(part.data()) + part.url().size_bytes();
          if (request.path().empty()) bar(bytes, shown.dataset().size_bytes());
          return download.Add(response.parts());
        });
  }));
  bar.Clear();
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries, download.Finish());
  Note(DescribeDownload(entries, folder));
  return Finish(options.json ? RenderJson(entries) : "");
}

absl::StatusOr<int> ShareData(const Invocation& invocation,
                              const DataOptions& options) {
  if (options.ChoicesOfReaders() == 0)
    return absl::InvalidArgumentError(
        "say who may read it: --private, --public or --queue NAME");
  v1::ShareDatasetRequest request;
  RETURN_IF_ERROR(At("a data set's name", CheckPlainName(options.operands[0])));
  request.set_name(options.operands[0]);
  *request.mutable_readers() = options.readers;
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::ShareDatasetResponse shared,
                   client.ShareDataset(request));
  Note(absl::StrCat("All versions of ", request.name(), " are now for ",
                    DescribeReaders(shared.dataset().readers()), "."));
  return Finish(options.json ? RenderJson(shared) : "");
}

absl::StatusOr<int> RemoveData(const Invocation& invocation,
                               const DataOptions& options) {
  ASSIGN_OR_RETURN(const DatasetName wanted,
                   DatasetName::Parse(options.operands[0]));
  if (options.operands[0].ends_with("@latest"))
    return absl::InvalidArgumentError(
        "name the version to remove by its number; `muster data show` lists "
        "them");
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  v1::DeleteDatasetRequest request;
  request.set_name(wanted.name);
  request.set_version(wanted.version);
  request.set_all_versions(wanted.version == 0);
  request.set_purge(options.purge);
  ASSIGN_OR_RETURN(const v1::DeleteDatasetResponse response,
                   client.DeleteDataset(request));
  std::vector<std::string> names;
  for (const v1::Dataset& dataset : response.removed())
    names.push_back(NameOf(dataset));
  Note(absl::StrCat(
      "Removed ", names.empty() ? "nothing more" : ListSome(names, 10),
      ". `muster gc` frees its files, unless ",
      options.purge ? "a job that has not ended uses them."
                    : "a job has used them; after `muster data remove "
                      "--purge`, those that have ended do not count."));
  return Finish(options.json ? RenderJson(response) : "");
}

struct DataAction {
  std::string_view name;
  std::string_view usage;
  size_t fewest_operands;
  size_t most_operands;
  absl::StatusOr<int> (*run)(const Invocation&, const DataOptions&);
};

constexpr std::array<DataAction, 6> kDataActions = {{
    {"add", "add NAME DIR|job:ID[/PATH]|s3://BUCKET/PREFIX [OPTIONS]", 2, 2,
     AddData},
    {"list", "list", 0, 0, ListData},
    {"show", "show NAME[@VERSION]", 1, 1, ShowData},
    {"get", "get NAME[@VERSION] [PATH] [--to DIR]", 1, 2, GetData},
    {"share", "share NAME --private|--public|--queue NAME", 1, 1, ShareData},
    {"remove", "remove NAME[@VERSION] [--purge]", 1, 1, RemoveData},
}};

}  // namespace

absl::StatusOr<int> DataVerb(Invocation& invocation) {
  DataOptions options;
  CommandLine command_line = {
      .summary =
          "Keeps folders on the cluster, for jobs to take with --input. Adding "
          "a folder again makes a new version if its content differs. "
          "Only what the scheduler lacks travels, and an upload that broke off "
          "carries on. Of a bucket only the list of objects is kept, and nodes "
          "read them with the AWS keys of a job's owner.",
      .options = {{"on-nodes", "",
                   "With add: DIR is a folder that the nodes already have, and "
                   "nothing is copied.",
                   Into(options.on_nodes)},
                  {"private", "",
                   "With add or share: only you and admins can read it. "
                   "Default: your queues can too.",
                   Into(options.is_private)},
                  {"public", "", "Every user can read it.",
                   [&](std::string_view /*value*/) {
                     options.readers.set_everyone(true);
                     return absl::OkStatus();
                   }},
                  {"queue", "NAME",
                   "The users of this queue can read it; repeat it for more.",
                   [&](std::string_view queue) {
                     options.readers.add_queues(queue);
                     return CheckPlainName(queue);
                   }},
                  {"to", "DIR", "With get: where to put it. Default: NAME.",
                   Into(options.to)},
                  {"purge", "",
                   "With remove: jobs that have ended do not keep its files "
                   "for a rerun.",
                   Into(options.purge)},
                  JsonOption(options.json)},
      .examples = {"muster data add birds ~/photos/birds",
                   "muster run --input data=birds -- python train.py",
                   "muster data get birds@1 --to /tmp/birds"}};
  for (const DataAction& action : kDataActions)
    command_line.usages.emplace_back(action.usage);
  ASSIGN_OR_RETURN(const Arguments arguments,
                   invocation.Parse(std::move(command_line)));
  RETURN_IF_ERROR(invocation.AtMost(3, arguments));
  const std::string name =
      arguments.operands.empty() ? "list" : arguments.operands.front();
  const auto* action = std::ranges::find(kDataActions, name, &DataAction::name);
  if (action == kDataActions.end())
    return absl::InvalidArgumentError(
        absl::StrCat("'", name,
                     "' is none of add, list, show, get, share and remove; see "
                     "`muster data --help`"));
  if (!arguments.operands.empty())
    options.operands.assign(arguments.operands.begin() + 1,
                            arguments.operands.end());
  const bool has_stray_option =
      (options.on_nodes && name != "add") ||
      (!options.to.empty() && name != "get") ||
      (options.purge && name != "remove") ||
      options.ChoicesOfReaders() > (name == "add" || name == "share" ? 1 : 0);
  if (has_stray_option || options.operands.size() < action->fewest_operands ||
      options.operands.size() > action->most_operands)
    return absl::InvalidArgumentError(
        absl::StrCat("write it as: muster data ", action->usage));
  return action->run(invocation, options);
}

}  // namespace muster::cli
