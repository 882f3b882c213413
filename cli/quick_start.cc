// Spares each command a pause of 3 ms or more. When a thread first waits for a
// mutex, Abseil asks how fast the CPU's clock ticks, and on most machines it
// sleeps to find out. All that depends on the answer is how often a waiter's
// priority is read again.

#include "absl/base/config.h"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): a macro opens another.
namespace absl {
ABSL_NAMESPACE_BEGIN
namespace base_internal {

// It goes before a shared library's, and gives way to a static one's.
[[gnu::weak]] double NominalCPUFrequency() { return 3e9; }

}  // namespace base_internal
ABSL_NAMESPACE_END
}  // namespace absl
