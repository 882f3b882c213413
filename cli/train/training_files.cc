#include "cli/train/training_files.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/submit/job_options.h"
#include "cli/submit/snapshot.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"
#include "trainer/data/folder_listing.h"
#include "trainer/data/idx.h"
#include "trainer/data/image_folder.h"

namespace muster::cli {
namespace {

// Reads all of the data, so that a bad file is found here and not on a node.
absl::StatusOr<Selection> SelectIdxFiles(const Path& folder) {
  const trainer::IdxFiles files = trainer::FindIdxFiles(folder);
  trainer::ReadIdxData(files);
  Selection selection = {.folder = Absolute(folder)};
  for (const Path& path : {files.train_images, files.train_labels,
                           files.test_images, files.test_labels}) {
    ASSIGN_OR_RETURN(selection.files.emplace_back(),
                     Inspect(Absolute(path), path.filename()));
  }
  return selection;
}

// With what a link leads to in its place.
absl::Status AddFiles(const std::vector<std::string>& paths,
                      Selection& selection) {
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(selection.files.emplace_back(),
                     Inspect(Absolute(selection.folder / path), path));
  }
  return absl::OkStatus();
}

// Only a node's trainer looks inside.
absl::StatusOr<Selection> SelectArchives(const Path& data) {
  if (!IsDirectory(data)) return SelectOneFile(data);
  Selection selection = {.folder = Absolute(data)};
  RETURN_IF_ERROR(AddFiles(trainer::PackedFiles(data), selection));
  return selection;
}

absl::StatusOr<Selection> SelectImages(const Path& folder,
                                       const std::string& label_column) {
  const trainer::ImageFolder found =
      trainer::ScanImageFolder(folder, label_column);
  for (const std::string& note : found.notes) Note(Printable(note));
  Selection selection = {.folder = Absolute(folder)};
  RETURN_IF_ERROR(AddFiles(found.tables, selection));
  std::vector<std::string> unreadable;
  for (const auto* split : {&found.train, &found.validation, &found.test}) {
    for (const trainer::LabelledFile& image : *split) {
      absl::StatusOr<LocalFile> file =
          Inspect(selection.folder / image.path, image.path);
      if (file.ok() && file->IsLink())
        file = Inspect(Absolute(file->source), image.path);
      if (file.ok() && file->IsRegular() &&
          access(file->source.c_str(), R_OK) == 0) {
        selection.files.push_back(*std::move(file));
      } else {
        unreadable.push_back(Printable(image.path));
      }
    }
  }
  if (!unreadable.empty())
    Note(absl::StrCat("Skipped ", Count(std::ssize(unreadable), "image"),
                      " that cannot be opened: ", ListSome(unreadable, 10),
                      "."));
  if (selection.files.size() > kMaxManifestEntries)
    return absl::InvalidArgumentError(absl::StrCat(
        folder.native(), " holds more than the limit of ", kMaxManifestEntries,
        " files to upload; put it on the nodes, and name it as node:/PATH"));
  return selection;
}

}  // namespace

absl::StatusOr<bool> AddTrainingData(const std::string& source,
                                     const std::string& label_column,
                                     JobRequest& request, JobFiles& files) {
  RETURN_IF_ERROR(At("--data", SetInput("data", source, request)));
  if (!request.inputs.contains("data")) return false;
  const Path& folder = request.inputs["data"];
  try {
    const bool idx = trainer::HoldsIdxFiles(folder);
    ASSIGN_OR_RETURN(files.inputs["data"],
                     idx ? SelectIdxFiles(folder)
                     : trainer::IsPacked(folder)
                         ? SelectArchives(folder)
                         : SelectImages(folder, label_column));
    return idx;
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(Printable(error.what()));
  }
}

absl::StatusOr<std::string> AddFirstWeights(const std::string& source,
                                            JobRequest& request,
                                            JobFiles& files) {
  if (source.starts_with("http://") || source.starts_with("https://"))
    return source;
  if (source.starts_with("node:")) return source.substr(source.find(':') + 1);
  if (source.starts_with("job:") || source.starts_with("data:")) {
    RETURN_IF_ERROR(At("--init", SetInput("init", source, request)));
    return "init";
  }
  const Path path =
      IsDirectory(source) ? Path(source) / "model.safetensors" : Path(source);
  const absl::StatusOr<LocalFile> file =
      Inspect(Absolute(path), path.filename());
  if (!file.ok() || !file->IsRegular())
    return absl::InvalidArgumentError(absl::StrCat(
        "--init: there is no file ", path.native(),
        "; name a file of weights, or job:ID for the model of an earlier job"));
  (*request.spec.mutable_inputs())["init"] = {};
  files.inputs["init"] = {.folder = Absolute(path), .files = {*file}};
  return "init/" + file->path;
}

}  // namespace muster::cli
