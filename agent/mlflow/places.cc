#include "agent/mlflow/places.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

using Json = nlohmann::json;

constexpr char kTop[] = "outputs";
constexpr char kBelowTop[] = "outputs/mlflow";
constexpr char kOwnerOfTop[] = "owner-of-top";

bool IsInWork(const MlflowRecords& records, const std::string& path) {
  const TaskDirectory& directory = records.task().directory;
  const ActingAs owner(directory.owner());
  return Exists(directory.Work() / path);
}

bool MayHaveTop(const MlflowRecords& records, const Json& run) {
  return !run.value("tags", Json::object()).contains("mlflow.parentRunId") &&
         run.value("rank", records.task().rank) == 0;
}

// Notes that the top's owner has written `path` there.
absl::Status ClaimAtTop(const MlflowRecords& records, std::string_view path) {
  ASSIGN_OR_RETURN(Json owner, records.Load(kOwnerOfTop));
  Json& claim = owner["names"][std::string(path.substr(0, path.find('/')))];
  if (!claim.is_null()) return absl::OkStatus();
  claim = true;
  return records.Save(kOwnerOfTop, owner);
}

// Not by links, since a script may write to its own outputs in place.
absl::Status CopyInWork(const MlflowRecords& records, const Path& from,
                        const Path& to) {
  namespace fs = std::filesystem;
  const TaskDirectory& directory = records.task().directory;
  const ActingAs owner(directory.owner());
  const Path work = directory.Work();
  if (!Exists(work / from)) return absl::OkStatus();
  if (Exists(work / to / "MLmodel")) RETURN_IF_ERROR(RemoveTree(work / to));
  std::error_code error;
  fs::create_directories((work / to).parent_path(), error);
  fs::copy(work / from, work / to,
           fs::copy_options::recursive | fs::copy_options::overwrite_existing |
               fs::copy_options::skip_symlinks,
           error);
  return error ? absl::InternalError(absl::StrCat("cannot copy ", from.native(),
                                                  " to ", to.native(), ": ",
                                                  error.message()))
               : absl::OkStatus();
}

absl::StatusOr<std::string> FolderOfRun(const MlflowRecords& records,
                                        const std::string& id,
                                        bool for_writing) {
  ASSIGN_OR_RETURN(Json run, records.Load(id));
  if (run.contains("folder")) return TextOf(run, "folder");
  ASSIGN_OR_RETURN(const Json owner, records.Load(kOwnerOfTop));
  std::string folder = absl::StrCat(kBelowTop, "/", id);
  // An earlier attempt's run has no record here, and its files show where it
  // was.
  const bool is_earlier = records.task().resumed && !run.value("is_new", false);
  if (owner.empty() && MayHaveTop(records, run) &&
      (for_writing || is_earlier) && !IsInWork(records, folder))
    folder = kTop;
  if (!for_writing) return folder;
  if (folder == kTop) RETURN_IF_ERROR(records.Save(kOwnerOfTop, {{"run", id}}));
  run["folder"] = folder;
  RETURN_IF_ERROR(records.Save(id, run));
  RETURN_IF_ERROR(records.Describe(
      id, {{"folder", Path(folder).lexically_relative(kTop).native()}}));
  return folder;
}

// Makes way for another model at `folder`.
absl::Status MoveModelAside(const MlflowRecords& records,
                            const std::string& folder, const std::string& id) {
  const std::string aside = absl::StrCat(
      kBelowTop, "/models/", id.empty() ? "earlier-" + RandomHex(4) : id);
  if (IsInWork(records, folder + "/MLmodel")) {
    const TaskDirectory& directory = records.task().directory;
    const ActingAs owner(directory.owner());
    ASSIGN_OR_RETURN(TreeWriter writer, TreeWriter::Open(directory.Work()));
    RETURN_IF_ERROR(writer.Move(directory.Work() / folder, aside));
  }
  if (id.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Json earlier, records.Load(id));
  earlier["folder"] = aside;
  return records.Save(id, earlier);
}

}  // namespace

std::string ArtifactUriOfRun(std::string_view id) {
  return absl::StrCat("mlflow-artifacts:/runs/", id);
}

std::string ArtifactUriOfModel(std::string_view id) {
  return absl::StrCat("mlflow-artifacts:/models/", id);
}

absl::StatusOr<std::string> LocateArtifact(const MlflowRecords& records,
                                           std::string_view address,
                                           bool for_writing) {
  absl::ConsumeSuffix(&address, "/");
  RETURN_IF_ERROR(ValidatePath(address));
  if (IsWithin(address, kTop)) return std::string(address);
  std::vector<std::string> parts =
      absl::StrSplit(address, absl::MaxSplits('/', 2));
  parts.resize(3);
  std::string folder;
  if (parts[0] == "runs") {
    ASSIGN_OR_RETURN(folder, FolderOfRun(records, parts[1], for_writing));
    if (for_writing && folder == kTop && !parts[2].empty())
      RETURN_IF_ERROR(ClaimAtTop(records, parts[2]));
  } else if (parts[0] == "models") {
    ASSIGN_OR_RETURN(const Json model, records.Load(parts[1]));
    folder = TextOf(model, "folder");
  }
  if (folder.empty())
    return absl::InvalidArgumentError(
        "an artifact must lie within its run's artifact_uri");
  return parts[2].empty() ? folder : absl::StrCat(folder, "/", parts[2]);
}

absl::Status MakeWayFor(const MlflowRecords& records, const Json& new_run) {
  ASSIGN_OR_RETURN(const Json owner, records.Load(kOwnerOfTop));
  const std::string id = TextOf(owner, "run");
  if (id.empty() || !MayHaveTop(records, new_run)) return absl::OkStatus();
  const Path folder = Path(kBelowTop) / id;
  const Json names = owner.value("names", Json::object());
  for (const auto& name : names.items()) {
    if (Path(kTop) / name.key() != kBelowTop)
      RETURN_IF_ERROR(
          CopyInWork(records, Path(kTop) / name.key(), folder / name.key()));
  }
  for (Json& model : records.AllWith("model_id")) {
    const std::string name = TextOf(model, "name");
    if (TextOf(model, "source_run_id") != id ||
        TextOf(model, "folder") != Path(kTop) / name)
      continue;
    model["folder"] = (folder / name).native();
    RETURN_IF_ERROR(records.Save(TextOf(model, "model_id"), model));
    RETURN_IF_ERROR(records.Save("at-" + DigestOf((Path(kTop) / name).native()),
                                 Json::object()));
  }
  ASSIGN_OR_RETURN(Json run, records.Load(id));
  run["folder"] = folder.native();
  RETURN_IF_ERROR(records.Save(id, run));
  RETURN_IF_ERROR(records.Save(kOwnerOfTop, {{"run", ""}}));
  return records.Describe(
      id, {{"folder", folder.lexically_relative(kTop).native()}});
}

absl::Status ShowAtTop(const MlflowRecords& records, const Json& run) {
  const Path folder = TextOf(run, "folder");
  if (folder.empty() || folder == kTop || !MayHaveTop(records, run))
    return absl::OkStatus();
  const auto names = [&] {
    const ActingAs owner(records.task().directory.owner());
    return ListDirectory(records.task().directory.Work() / folder)
        .value_or(std::vector<std::string>());
  };
  for (const std::string& name : names())
    RETURN_IF_ERROR(CopyInWork(records, folder / name, Path(kTop) / name));
  return absl::OkStatus();
}

absl::Status PlaceModel(const MlflowRecords& records, Json& model) {
  const std::string run = TextOf(model, "source_run_id");
  std::string folder = kTop;
  if (!run.empty()) {
    ASSIGN_OR_RETURN(folder, FolderOfRun(records, run, /*for_writing=*/true));
    if (folder == kTop)
      RETURN_IF_ERROR(ClaimAtTop(records, TextOf(model, "name")));
  } else if (records.task().rank != 0) {
    folder = absl::StrCat(kBelowTop, "/rank-", records.task().rank);
  }
  absl::StrAppend(&folder, "/", TextOf(model, "name"));
  RETURN_IF_ERROR(ValidatePath(folder));
  const std::string holder = "at-" + DigestOf(folder);
  ASSIGN_OR_RETURN(const Json earlier, records.Load(holder));
  RETURN_IF_ERROR(MoveModelAside(records, folder, TextOf(earlier, "model")));
  model["folder"] = folder;
  return records.Save(holder, {{"model", TextOf(model, "model_id")}});
}

}  // namespace muster::agent
