#include "cli/submit/conda_file.h"

#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::cli {

absl::Status ReadCondaFile(const Path& path, v1::JobSpec& spec) {
  const absl::StatusOr<std::string> text = ReadFile(path, 256 * kKiB);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  spec.set_conda_file(path.filename());
  spec.set_conda_text(*text);
  return absl::OkStatus();
}

}  // namespace muster::cli
