#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/tree_writer.h"

namespace muster::cli {
namespace {

// Writes the parts of a stream of outputs, and checks each file's digest.
class Download {
 public:
  explicit Download(Path folder) : folder_(std::move(folder)) {}

  absl::Status Add(const v1::OutputPart& part) {
    if (part.has_entry()) {
      RETURN_IF_ERROR(FinishFile());
      // Only now, so that a request that fails leaves no empty folder.
      if (!writer_) {
        ASSIGN_OR_RETURN(writer_, TreeWriter::Open(folder_));
      }
      ASSIGN_OR_RETURN(file_,
                       writer_->Create(entries_.emplace_back(part.entry())));
    }
    if (!file_.valid()) return absl::OkStatus();
    hasher_.Add(part.data());
    return WriteAll(file_.get(), part.data(), folder_ / entries_.back().path());
  }

  absl::StatusOr<std::vector<v1::FileEntry>> Finish() {
    RETURN_IF_ERROR(FinishFile());
    if (writer_) RETURN_IF_ERROR(writer_->Finish());
    return entries_;
  }

 private:
  absl::Status FinishFile() {
    if (!file_.valid()) return absl::OkStatus();
    file_.Close();
    if (hasher_.Finish() == entries_.back().digest()) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        entries_.back().path(),
        " is not what the job wrote: the scheduler's copy is damaged"));
  }

  const Path folder_;
  std::optional<TreeWriter> writer_;
  std::vector<v1::FileEntry> entries_;
  UniqueFd file_;
  Hasher hasher_;
};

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
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [PATH] [--to DIR]"},
           .summary = "Downloads what an ended job left in ./outputs, and the "
                      "other files that it made; or just one file or folder of "
                      "them. Files of the same name are replaced.",
           .options = {{"to", "DIR", "Where to put them. Default: job-ID.",
                        Into(folder)},
                       JsonOption(json)},
           .examples = {"muster get 12 --to results",
                        "muster get 12 report.json --to ."}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  const std::string path =
      arguments.operands.size() == 2 ? arguments.operands.back() : "";
  if (arguments.operands.size() == 2) arguments.operands.pop_back();
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  if (folder.empty()) folder = absl::StrCat("job-", id);
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());

  Download download(folder);
  absl::Status status;
  for (const std::string& spelling : Spellings(path)) {
    v1::ReadOutputsRequest request;
    request.set_id(id);
    request.set_path(spelling);
    status = client.ReadOutputs(
        request, [&](const v1::ReadOutputsResponse& response) {
          for (const v1::OutputPart& part : response.parts())
            RETURN_IF_ERROR(download.Add(part));
          return absl::OkStatus();
        });
    if (!absl::IsNotFound(status)) break;
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries, download.Finish());

  std::vector<std::string> names;
  int64_t bytes = 0;
  for (const v1::FileEntry& entry : entries) {
    if (entry.kind() != v1::FILE_KIND_DIRECTORY) names.push_back(entry.path());
    bytes += entry.size_bytes();
  }
  Note(entries.empty()
           ? absl::StrCat("Job ", id, " left no files.")
           : absl::StrCat("Fetched ", Count(std::ssize(names), "file"), " (",
                          FormatSize(bytes), ") into ", folder.native(), ": ",
                          ListSome(names, 6)));
  return Finish(json ? RenderJson(entries) : "");
}

}  // namespace muster::cli
