#include "common/base/status.h"

#include <cerrno>

#include "absl/strings/str_cat.h"

namespace muster {

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::Status(status.code(),
                      absl::StrCat(place, ": ", status.message()));
}

absl::Status ErrnoError(std::string_view action, std::string_view thing) {
  const int error = errno;
  return absl::ErrnoToStatus(error,
                             absl::StrCat("cannot ", action, " ", thing));
}

}  // namespace muster
