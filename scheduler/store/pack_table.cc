#include "scheduler/store/pack_table.h"

#include <cstdint>
#include <optional>

#include "common/base/status.h"
#include "scheduler/store/checksum.h"

namespace muster::scheduler {

absl::Status PackTable::ForEach(
    absl::FunctionRef<void(PackId, const PackRecord&)> visit) {
  bool is_sound = true;
  PackRecord record;
  RETURN_IF_ERROR(connection_->Query(
      "SELECT id, record FROM packs ORDER BY id", {}, [&](SqlRow row) {
        is_sound = ParseWithChecksum(row.Bytes(1), record);
        if (is_sound) visit(row.Integer(0), record);
        return is_sound;
      }));
  return is_sound ? absl::OkStatus() : At("a stored file", DamagedRecord());
}

absl::StatusOr<bool> PackTable::IsEmpty() {
  ASSIGN_OR_RETURN(const std::optional<int64_t> any,
                   connection_->QueryInteger("SELECT id FROM packs LIMIT 1"));
  return !any;
}

absl::StatusOr<PackRecord> PackTable::Find(PackId id) {
  absl::Status found = absl::NotFoundError("there is no such pack");
  PackRecord record;
  RETURN_IF_ERROR(connection_->Query(
      "SELECT record FROM packs WHERE id = ?", {id}, [&](SqlRow row) {
        found = ParseWithChecksum(row.Bytes(0), record)
                    ? absl::OkStatus()
                    : At("a stored file", DamagedRecord());
        return false;
      }));
  RETURN_IF_ERROR(found);
  return record;
}

absl::Status PackTable::Add(const std::map<PackId, PackRecord>& packs) {
  return connection_->InTransaction([&] {
    for (const auto& [id, record] : packs)
      RETURN_IF_ERROR(
          connection_->Run("INSERT INTO packs VALUES (?, ?)",
                           {id, Blob{SerializeWithChecksum(record)}}));
    return absl::OkStatus();
  });
}

absl::Status PackTable::Remove(std::span<const PackId> ids) {
  return connection_->InTransaction([&] {
    for (const PackId id : ids)
      RETURN_IF_ERROR(connection_->Run("DELETE FROM packs WHERE id = ?", {id}));
    return absl::OkStatus();
  });
}

}  // namespace muster::scheduler
