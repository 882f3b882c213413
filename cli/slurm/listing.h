// Tables in the formats of squeue, sinfo and sacct.

#ifndef MUSTER_CLI_SLURM_LISTING_H_
#define MUSTER_CLI_SLURM_LISTING_H_

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace muster::slurm {

// Values by the fields' names, in lower case.
using Row = std::map<std::string, std::string, std::less<>>;

struct Field {
  char letter = 0;  // After the % of a format; 0 for none.
  const char* name = "";
  const char* heading = "";
  int width = 20;  // In a list of names; negative aligns it to the right.
};

struct Column {
  std::string before;            // Text that the format has there.
  const Field* field = nullptr;  // Null for the text at its end.
  int width = 0;                 // 0 is as wide as the value.
  bool right = false;
};
using Columns = std::vector<Column>;

// "%.10i %j"
absl::StatusOr<Columns> ColumnsOfFormat(std::string_view format,
                                        std::span<const Field> fields);
// "jobid:.12,name" or, for sacct, "JobID%-20,State".
absl::StatusOr<Columns> ColumnsOfNames(std::string_view names,
                                       std::span<const Field> fields);

// A value is cut to its column's width.
std::string RenderRow(const Columns& columns, const Row& row);
Row HeadingsOf(std::span<const Field> fields);

// By letters such as "-t,i".
void SortRows(std::string_view order, std::span<const Field> fields,
              std::vector<Row>& rows);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_LISTING_H_
