#include "scheduler/auth/own_secrets.h"

#include <optional>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "scheduler/store/checksum.h"

namespace muster::scheduler {

absl::StatusOr<std::string> StoreOwnSecrets(Catalog& catalog,
                                            const std::string& owner,
                                            const OwnSecrets& secrets) {
  const AccessRecord record = {AccessRecord::Kind::kOwnSecrets,
                               absl::StrCat(absl::ToUnixMicros(absl::Now()),
                                            " ", RandomHex(4), " ", owner),
                               SerializeWithChecksum(secrets)};
  RETURN_IF_ERROR(catalog.PutAccess({&record, 1}));
  return record.key;
}

absl::StatusOr<OwnSecrets> LoadOwnSecrets(Catalog& catalog,
                                          const std::string& key) {
  ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                   catalog.FindOwnSecrets(key));
  if (!bytes)
    return absl::NotFoundError(
        "the secrets that came with the job have been deleted; submit it anew");
  OwnSecrets secrets;
  if (!ParseWithChecksum(*bytes, secrets))
    return At("a job's secrets", DamagedRecord());
  return secrets;
}

absl::Status RemoveOwnSecrets(Catalog& catalog,
                              std::span<const std::string> keys) {
  std::vector<AccessRecord> removals;
  for (const std::string& key : keys)
    removals.push_back({AccessRecord::Kind::kOwnSecrets, key});
  return removals.empty() ? absl::OkStatus() : catalog.PutAccess(removals);
}

absl::Status RemoveOwnSecrets(
    Catalog& catalog,
    absl::FunctionRef<bool(const std::string& key, std::string_view owner,
                           absl::Time store_time)>
        is_unused) {
  ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                   catalog.ListOwnSecretsKeys());
  std::vector<std::string> unused;
  for (const std::string& key : keys) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(key, absl::MaxSplits(' ', 2));
    if (int64_t micros = 0;
        absl::SimpleAtoi(parts.front(), &micros) &&
        is_unused(key, parts.back(), absl::FromUnixMicros(micros)))
      unused.push_back(key);
  }
  return RemoveOwnSecrets(catalog, unused);
}

}  // namespace muster::scheduler
