#ifndef MUSTER_COMMON_JOBS_MOUNT_H_
#define MUSTER_COMMON_JOBS_MOUNT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace muster {

// A folder or file of the node, in an image.
struct Mount {
  // PATH[:PLACE][:ro]
  static absl::StatusOr<Mount> Parse(std::string_view text);

  std::string source;
  std::string destination;
  bool read_only = false;
};

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_MOUNT_H_
