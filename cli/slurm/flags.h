// Command lines as Slurm's commands read them.

#ifndef MUSTER_CLI_SLURM_FLAGS_H_
#define MUSTER_CLI_SLURM_FLAGS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace muster::slurm {

struct Flags {
  bool Has(std::string_view name) const { return values.contains(name); }
  std::string Get(std::string_view name, std::string_view fallback = "") const;
  // From 1 to a million; 0 if it is not given.
  absl::StatusOr<int> Count(std::string_view name) const;
  // The parts between commas.
  std::vector<std::string> List(std::string_view name) const;

  std::map<std::string, std::string, std::less<>> values;  // By long name.
  std::vector<std::string> operands;
};

enum class Operands : uint8_t { kAnywhere, kEndTheFlags };

// As getopt_long reads them, abbreviations included. `table` has a word for
// each flag: "J,job-name=" takes a value, "exclusive?" may, and "H,hold" does
// not.
absl::StatusOr<Flags> ReadFlags(std::string_view table,
                                std::vector<std::string> words,
                                Operands operands);

// The long names in a table.
std::vector<std::string> NamesInTable(std::string_view table);

template <typename... Parts>
absl::Status Refusal(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_FLAGS_H_
