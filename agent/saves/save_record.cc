#include "agent/saves/save_record.h"

#include "common/files/manifest.h"

namespace muster::agent {

v1::SaveRecord ReadSaveRecord(const TaskDirectory& directory) {
  v1::SaveRecord record;
  if (!record.ParseFromString(
          ReadFile(directory.SaveRecord(), 2 * kMaxManifestBytes).value_or("")))
    record.Clear();
  return record;
}

absl::Status WriteSaveRecord(const TaskDirectory& directory,
                             const v1::SaveRecord& record) {
  return ReplaceFile(directory.SaveRecord(), record.SerializeAsString(),
                     Durability::kSurvivesProcess);
}

}  // namespace muster::agent
