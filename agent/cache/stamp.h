// Tells at a glance that nobody has touched a file since the agent checked it.
//
// A stamp sets the time of modification to exactly a day before the time of the
// last change. Only the kernel sets the latter, at any write, chmod or link, so
// putting the former back does not hide one.

#ifndef MUSTER_AGENT_CACHE_STAMP_H_
#define MUSTER_AGENT_CACHE_STAMP_H_

#include <string>

#include "absl/time/time.h"
#include "common/files/local_tree.h"

namespace muster::agent {

// A change made within this time of stamping could pass for the stamp.
inline constexpr absl::Duration kStampTolerance = absl::Milliseconds(25);

// Follows no link.
void Stamp(const std::string& path);
void Stamp(const UniqueFd& file);

bool IsStamped(const LocalFile& file);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_STAMP_H_
