#include "common/jobs/mount.h"

#include <algorithm>
#include <climits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace muster {

absl::StatusOr<Mount> Mount::Parse(std::string_view text) {
  std::vector<std::string> parts =
      absl::StrSplit(text, absl::MaxSplits(':', 3));
  const bool read_only = parts.back() == "ro";
  if (read_only || parts.back() == "rw") parts.pop_back();
  const auto is_absolute = [](const std::string& path) {
    return path.starts_with('/') && path.size() < PATH_MAX &&
           Printable(path) == path;
  };
  if (parts.empty() || parts.size() > 2 ||
      !std::ranges::all_of(parts, is_absolute))
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text.substr(0, 200)),
                     "' is no mount; write absolute paths, like /scratch or "
                     "/datasets/birds:/data:ro"));
  return Mount{parts.front(), parts.back(), read_only};
}

}  // namespace muster
