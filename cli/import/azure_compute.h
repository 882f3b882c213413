#ifndef MUSTER_CLI_IMPORT_AZURE_COMPUTE_H_
#define MUSTER_CLI_IMPORT_AZURE_COMPUTE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/field.h"
#include "muster/v1/pool_service.pb.h"

namespace muster::cli {

struct AzureCompute {
  // With the settings of Muster's scripts for Azure, but no provider.
  v1::Pool pool;
  // Its size has GPUs, and Muster does not know how many.
  bool lacks_gpus = false;
  std::vector<std::string> unread_keys;
};

// Reads an Azure ML compute cluster as a pool.
absl::StatusOr<AzureCompute> ReadAzureCompute(const Field& root);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_AZURE_COMPUTE_H_
