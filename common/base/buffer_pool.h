#ifndef MUSTER_COMMON_BASE_BUFFER_POOL_H_
#define MUSTER_COMMON_BASE_BUFFER_POOL_H_

#include <string>

#include "absl/strings/cord.h"

// Buffers for bulk replies. Mapping a new one for each would double the CPU
// time of sending. Safe for any number of threads.
namespace muster {

// It is empty, and may have room already.
std::string TakeBuffer();
// The buffer returns to the pool when the last copy of the result is gone.
absl::Cord LendAsCord(std::string buffer);
void FreeSpareBuffers();

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_BUFFER_POOL_H_
