#include "agent/mlflow/places.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/digest.h"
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

absl::StatusOr<std::string> FolderOfRun(const MlflowRecords& records,
                                        const std::string& id,
                                        bool for_writing) {
  ASSIGN_OR_RETURN(Json run, records.Load(id));
  if (run.contains("folder")) return TextOf(run, "folder");
  ASSIGN_OR_RETURN(const Json owner, records.Load(kOwnerOfTop));
  std::string folder = absl::StrCat(kBelowTop, "/", id);
  const bool is_nested =
      run.value("tags", Json::object()).contains("mlflow.parentRunId");
  // An earlier attempt's run has no record here, and its files show where it
  // was.
  const bool is_earlier = records.task().resumed && !run.value("is_new", false);
  if (owner.empty() && !is_nested &&
      run.value("rank", records.task().rank) == 0 &&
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
  } else if (parts[0] == "models") {
    ASSIGN_OR_RETURN(const Json model, records.Load(parts[1]));
    folder = TextOf(model, "folder");
  }
  if (folder.empty())
    return absl::InvalidArgumentError(
        "an artifact must lie within its run's artifact_uri");
  return parts[2].empty() ? folder : absl::StrCat(folder, "/", parts[2]);
}

absl::Status PlaceModel(const MlflowRecords& records, Json& model) {
  const std::string run = TextOf(model, "source_run_id");
  std::string folder = kTop;
  if (!run.empty()) {
    ASSIGN_OR_RETURN(folder, FolderOfRun(records, run, /*for_writing=*/true));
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
