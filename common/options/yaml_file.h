// Reads the YAML files that people write: job files and the scheduler's
// configuration. Both are one level of keys, named like the flags.

#ifndef MUSTER_COMMON_OPTIONS_YAML_FILE_H_
#define MUSTER_COMMON_OPTIONS_YAML_FILE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/options/command_line.h"

namespace muster {

struct YamlEntry {
  enum class Shape : uint8_t { kScalar, kList, kMap };

  // Spelt as the flag is: "procs-per-node".
  std::string option;
  // Where an error about it points: "job.yaml:3: procs_per_node".
  std::string place;
  Shape shape = Shape::kScalar;
  // The scalar, the list's items, or the map's as "key=value".
  std::vector<std::string> values;
};

// The entries in the order of the file, less those without a value. Any key but
// those of `known_options` is an error. Errors are INVALID_ARGUMENT, and name
// the line.
absl::StatusOr<std::vector<YamlEntry>> ReadYamlFile(
    const Path& path, std::span<const std::string> known_options);

// Gives the entry's one value to the option.
absl::Status SetFromScalar(const Option& option, const YamlEntry& entry);

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_YAML_FILE_H_
