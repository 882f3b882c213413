// muster-fuzz: libFuzzer's entry, for the target in $MUSTER_FUZZ_TARGET.

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <map>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"
#include "common/base/process.h"
#include "tests/fuzz/targets.h"

namespace muster::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target ChooseTarget() {
  const std::map<std::string, Target> targets = {
      {"values", FuzzValues},
      {"slurm-values", FuzzSlurmValues},
      {"ignore-rules", FuzzIgnoreRules},
      {"job-file", FuzzJobFile},
      {"slurm-script", FuzzSlurmScript},
      {"trace", FuzzTrace},
      {"events", FuzzEvents},
      {"messages", FuzzMessages},
      {"curves", FuzzCurves},
      {"requirements", FuzzRequirements},
      {"stacks", FuzzStacks},
      {"images", FuzzImages},
      {"labels", FuzzLabels},
      {"weights", FuzzWeights}};
  // A job file can name other files.
  ConfineFilesTo(Absolute("."));
  return targets.at(GetEnv("MUSTER_FUZZ_TARGET"));
}

}  // namespace

Path Saved(const std::string& name, std::string_view content) {
  Path path = Absolute(name);
  const absl::StatusOr<UniqueFd> file =
      Open(path, O_WRONLY | O_CREAT | O_TRUNC);
  CHECK_OK(file.status());
  CHECK_OK(WriteAll(file->get(), content, path));
  return path;
}

std::pair<std::string_view, std::string_view> Halves(std::string_view input) {
  return absl::StrSplit(input, absl::MaxSplits('\f', 1));
}

std::vector<std::string> WordsOf(std::string_view input) {
  return absl::StrSplit(input, absl::ByAnyChar(std::string_view(" \0", 2)));
}

}  // namespace muster::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto kTarget = muster::fuzz::ChooseTarget();
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
