#include "common/base/status.h"

#include <cerrno>

#include "absl/strings/str_split.h"

namespace muster {
namespace {

constexpr char kDetail[] = "muster/detail";

}  // namespace

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status placed(status.code(),
                      absl::StrCat(place, ": ", status.message()));
  if (const auto detail = status.GetPayload(kDetail))
    placed.SetPayload(kDetail, *detail);
  return placed;
}

absl::Status WithDetail(absl::Status status, std::string_view reason,
                        std::string_view field) {
  if (!status.ok())
    status.SetPayload(
        kDetail,
        absl::Cord(absl::StrCat(reason, "\n", field, "\n", status.message())));
  return status;
}

absl::Status AtField(std::string_view field, const absl::Status& status,
                     std::string_view reason) {
  return At(field, WithDetail(status, reason, field));
}

std::optional<ErrorDetail> DetailOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kDetail);
  if (!payload) return std::nullopt;
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(*payload), absl::MaxSplits('\n', 2));
  return ErrorDetail{parts[0], parts[1], parts[2]};
}

absl::Status ErrnoError(std::string_view action, std::string_view thing) {
  const int error = errno;
  return absl::ErrnoToStatus(error,
                             absl::StrCat("cannot ", action, " ", thing));
}

}  // namespace muster
