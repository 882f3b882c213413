// Tables of text, as people save them.

#ifndef MUSTER_COMMON_BASE_CSV_H_
#define MUSTER_COMMON_BASE_CSV_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster {

class CsvRow {
 public:
  CsvRow(char separator, std::span<const std::string_view> names,
         std::span<const std::string> cells)
      : separator_(separator), names_(names), cells_(cells) {}

  // These take one of the columns that were asked for, and their errors name
  // it.
  const std::string& Text(std::string_view column) const;
  absl::StatusOr<std::string> Name(
      std::string_view column) const;  // Not empty.
  // From 0 to `max`.
  absl::StatusOr<double> Amount(std::string_view column, double max) const;
  absl::StatusOr<int64_t> Whole(std::string_view column, int64_t max) const;

 private:
  char separator_;
  std::span<const std::string_view> names_;
  std::span<const std::string> cells_;
};

// Visits each row below the header, which names at least `columns`, in any
// order and letter case. Cells are separated by commas, semicolons, tabs or
// bars, and may be quoted. Blank rows, and a few lines above the header, are
// passed over. Errors, also those of `visit`, are INVALID_ARGUMENT and name the
// file and the line.
absl::Status ReadCsv(const Path& path,
                     const std::vector<std::string_view>& columns,
                     absl::FunctionRef<absl::Status(const CsvRow&)> visit);

// A user's text as a cell, which no spreadsheet takes for a formula.
std::string CsvCell(std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_CSV_H_
