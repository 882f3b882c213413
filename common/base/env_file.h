#ifndef MUSTER_COMMON_BASE_ENV_FILE_H_
#define MUSTER_COMMON_BASE_ENV_FILE_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace muster {

// Adds the NAME=VALUE lines of a .env file. Errors name a line, never its text.
absl::Status ParseEnvFile(std::string_view text,
                          std::map<std::string, std::string>& variables);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_ENV_FILE_H_
