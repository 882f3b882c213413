// Where in a job's outputs each run's artifacts and each model lie.
//
// A script with one run leaves its files at the top, where one would look for
// them. Runs that are nested, or of other ranks than 0, have mlflow/ID. So has
// every run once a second one begins, and the top then has a copy of what the
// last one to finish has logged. A model lies in its run's folder, under its
// name, until a later one of that name takes the place.
#ifndef MUSTER_AGENT_MLFLOW_PLACES_H_
#define MUSTER_AGENT_MLFLOW_PLACES_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/mlflow/records.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

// Addresses that stay the same wherever the files are.
std::string ArtifactUriOfRun(std::string_view id);
std::string ArtifactUriOfModel(std::string_view id);

// Takes such an address, from after its scheme, with any path below it. Returns
// the path in the task's work folder.
absl::StatusOr<std::string> LocateArtifact(const MlflowRecords& records,
                                           std::string_view address,
                                           bool for_writing);

// For a run that begins: gives the top's owner a folder of its own.
absl::Status MakeWayFor(const MlflowRecords& records,
                        const nlohmann::json& new_run);
// For a run that has finished well.
absl::Status ShowAtTop(const MlflowRecords& records, const nlohmann::json& run);

// Gives the record of a new model its "folder".
absl::Status PlaceModel(const MlflowRecords& records, nlohmann::json& model);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_MLFLOW_PLACES_H_
