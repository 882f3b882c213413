#include "scheduler/api/datasets.h"

#include <ranges>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::scheduler {
namespace {

absl::Status NoSuchDataset(Catalog& catalog, const std::string& name) {
  ASSIGN_OR_RETURN(const std::vector<Dataset> datasets,
                   catalog.ListDatasets("", 1000));
  std::vector<std::string> names;
  names.reserve(datasets.size());
  for (const Dataset& dataset : datasets) names.push_back(dataset.name);
  const std::string nearest = Nearest(name, names);
  return absl::NotFoundError(absl::StrCat(
      "there is no data set '", name, "'; ",
      nearest.empty()
          ? "`muster data list` lists them, and `muster data add` makes one"
          : "did you mean '" + nearest + "'?"));
}

}  // namespace

absl::StatusOr<Dataset> RequireDataset(Catalog& catalog,
                                       const std::string& name, int version,
                                       bool or_removed) {
  RETURN_IF_ERROR(At("a data set's name", CheckPlainName(name)));
  ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                   catalog.FindVersions(name));
  std::vector<std::string> present;
  for (const Dataset& dataset : std::views::reverse(versions)) {
    const bool is_present = dataset.standing == Dataset::Standing::kPresent;
    if ((version == 0 || dataset.version == version) &&
        (is_present || or_removed))
      return dataset;
    if (is_present) present.push_back(absl::StrCat(dataset.version));
  }
  if (present.empty()) return NoSuchDataset(catalog, name);
  return absl::NotFoundError(absl::StrCat("the data set ", name,
                                          " has no version ", version,
                                          "; it has ", ListSome(present, 10)));
}

}  // namespace muster::scheduler
