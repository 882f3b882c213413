#include "cli/submit/conda_file.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {

absl::Status ReadCondaFile(const Path& path, const Path& code,
                           v1::JobSpec& spec) {
  const absl::StatusOr<std::string> text = ReadFile(path, 256 * kKiB);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  // Windows PowerShell writes this for `pip freeze > requirements.txt`.
  if (!IsUtf8(*text) || absl::StrContains(*text, '\0'))
    return absl::InvalidArgumentError(absl::StrCat(
        path.native(), " is not UTF-8 text; save it in that encoding"));
  const Path place = (Absolute(path.parent_path() / ".") / path.filename())
                         .lexically_proximate(Absolute(code / "."));
  spec.set_conda_file(*place.begin() == ".." ? path.filename() : place);
  spec.set_conda_text(*text);
  return absl::OkStatus();
}

}  // namespace muster::cli
