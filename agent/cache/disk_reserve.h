#ifndef MUSTER_AGENT_CACHE_DISK_RESERVE_H_
#define MUSTER_AGENT_CACHE_DISK_RESERVE_H_

#include <algorithm>
#include <cstdint>

#include "common/base/file.h"
#include "common/base/units.h"

namespace muster::agent {

// A node with less than this free takes no jobs.
inline int64_t ReserveOf(const DiskSpace& disk) {
  return std::min(256 * kMiB, disk.bytes / 20);
}

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_DISK_RESERVE_H_
