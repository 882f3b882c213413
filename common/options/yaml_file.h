// Reads the YAML files that people write: job files and the scheduler's
// configuration. Their keys are named like the flags.

#ifndef MUSTER_COMMON_OPTIONS_YAML_FILE_H_
#define MUSTER_COMMON_OPTIONS_YAML_FILE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/options/command_line.h"

namespace muster {

struct YamlSource;

struct YamlEntry {
  enum class Shape : uint8_t { kScalar, kList, kMap };

  // Spelt as the flag is: "procs-per-node".
  std::string option;
  std::string key;  // As it is written.
  // Where an error about it points: "job.yaml:3: procs_per_node".
  std::string place;
  Shape shape = Shape::kScalar;
  // The scalar, the list's items, or the map's as "key=value".
  std::vector<std::string> values;
  // Instead, for a map that may nest.
  std::shared_ptr<const YamlSource> nested;
};

struct YamlKeys {
  // Any other key is an error. With none, every key is allowed and may nest.
  std::vector<std::string> options;
  // Those of them whose maps are left for ReadYamlMap.
  std::vector<std::string> nesting = {};
};

// What editors and web pages do to a file, and the parser's words do not show:
// "; " and a remedy, or "".
std::string_view LikelyCauseOfBadYaml(std::string_view text);

// The entries in the order of the file, less those without a value. Errors are
// INVALID_ARGUMENT, and name the line.
absl::StatusOr<std::vector<YamlEntry>> ReadYamlFile(const Path& path,
                                                    const YamlKeys& keys);
// The same for an entry's own entries. `example` shows what it should hold.
absl::StatusOr<std::vector<YamlEntry>> ReadYamlMap(const YamlEntry& entry,
                                                   const YamlKeys& keys,
                                                   std::string_view example);

// Gives each entry's one value to the option of its name.
absl::Status SetFromScalars(const std::vector<Option>& options,
                            std::span<const YamlEntry> entries);
std::vector<std::string> NamesOf(const std::vector<Option>& options);

// Gives the entry's one value to the option.
absl::Status SetFromScalar(const Option& option, const YamlEntry& entry);

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_YAML_FILE_H_
