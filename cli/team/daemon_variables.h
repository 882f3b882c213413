#ifndef MUSTER_CLI_TEAM_DAEMON_VARIABLES_H_
#define MUSTER_CLI_TEAM_DAEMON_VARIABLES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace muster::cli {

// The .env file for a scheduler with these `blobs`: the AWS settings of this
// account, if the bucket accepts them. Without keys here, those of `kept` stay.
absl::StatusOr<std::string> RenewAwsVariables(std::string_view blobs,
                                              const std::string& kept);

// The NAME=value entries of a .env file.
absl::StatusOr<std::vector<std::string>> EntriesOfEnvFile(
    std::string_view text);

}  // namespace muster::cli

#endif  // MUSTER_CLI_TEAM_DAEMON_VARIABLES_H_
