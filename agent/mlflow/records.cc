#include "agent/mlflow/records.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

absl::StatusOr<Path> PathOfRecord(const TrackedTask& task,
                                  const std::string& id) {
  const bool plain = std::ranges::all_of(id, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_';
  });
  if (id.empty() || id.size() > 128 || !plain)
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(id.substr(0, 128)),
                     "' is no id of a run, an experiment or a model"));
  return task.directory.MlflowRecords() / id;
}

}  // namespace

absl::StatusOr<nlohmann::json> MlflowRecords::Load(
    const std::string& id) const {
  ASSIGN_OR_RETURN(const Path path, PathOfRecord(task_, id));
  const auto record =
      nlohmann::json::parse(ReadFile(path, 64 * kMiB).value_or(""), nullptr,
                            /*allow_exceptions=*/false);
  return record.is_object() ? record : nlohmann::json::object();
}

absl::Status MlflowRecords::Save(const std::string& id,
                                 const nlohmann::json& record) const {
  ASSIGN_OR_RETURN(const Path path, PathOfRecord(task_, id));
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, record.dump(), Durability::kSurvivesProcess);
}

std::vector<nlohmann::json> MlflowRecords::AllWith(const char* key) const {
  std::vector<nlohmann::json> records;
  for (const std::string& id : NamesIn(task_.directory.MlflowRecords())) {
    if (absl::StatusOr<nlohmann::json> record = Load(id);
        record.ok() && record->contains(key))
      records.push_back(*std::move(record));
  }
  return records;
}

absl::Status MlflowRecords::Report(std::string_view lines) const {
  const Path events = task_.directory.Events();
  ASSIGN_OR_RETURN(const UniqueFd file,
                   Open(events, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK));
  return WriteAll(file.get(), lines, events);
}

absl::Status MlflowRecords::Describe(const std::string& run,
                                     const nlohmann::json& about) const {
  const nlohmann::json event = {
      {"mlflow_run", run}, {"rank", task_.rank}, {"mlflow_about", about}};
  return Report(event.dump() + "\n");
}

nlohmann::json AsKeysAndValues(const nlohmann::json& object) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& item : object.items())
    list.push_back({{"key", item.key()}, {"value", item.value()}});
  return list;
}

}  // namespace muster::agent
