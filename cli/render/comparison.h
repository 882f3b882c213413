#ifndef MUSTER_CLI_RENDER_COMPARISON_H_
#define MUSTER_CLI_RENDER_COMPARISON_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "muster/v1/experiment_service.pb.h"

namespace muster::cli {

// Jobs side by side: a row for each, and a column for each parameter and
// metric.
class Comparison {
 public:
  explicit Comparison(std::vector<v1::CompareJobsResponse> rows);

  // Both are INVALID_ARGUMENT for a column that no job has. NaN and missing
  // values come last.
  absl::Status SortBy(const std::string& column, bool descending);
  absl::Status KeepOnly(std::span<const std::string> columns);

  // Into the scheduler's order, with the best one first.
  void Rank();
  // Which job is the best, and by what. Empty if there is no goal.
  std::string DescribeBest() const;

  std::string AsTable() const;
  std::string AsCsv() const;
  std::string AsJson() const;

 private:
  using Row = v1::CompareJobsResponse;

  enum class Kind : uint8_t { kOwn, kParam, kMetric };
  struct Column {
    Kind kind;
    std::string name;
  };

  // By its name or its heading. A plain name may fit a metric and a parameter.
  absl::StatusOr<std::vector<Column>> Find(const std::string& column) const;
  std::vector<std::string> Headings() const;

  std::vector<Row> rows_;
  std::vector<std::string> params_;
  std::vector<std::string> metrics_;
  // The goal's metric, if its best values are a column too.
  std::optional<std::string> with_best_;
};

std::string RenderExperiments(std::span<const v1::Experiment> experiments);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_COMPARISON_H_
