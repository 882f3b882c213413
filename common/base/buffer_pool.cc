#include "common/base/buffer_pool.h"

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/cord.h"

namespace muster {
namespace {

constexpr size_t kMostSpareBuffers = 8;

struct BufferPool {
  std::mutex mutex;
  std::vector<std::string> spare;
};

BufferPool& SharedBufferPool() {
  static absl::NoDestructor<BufferPool> pool;
  return *pool;
}

}  // namespace

std::string TakeBuffer() {
  BufferPool& pool = SharedBufferPool();
  const std::scoped_lock lock(pool.mutex);
  if (pool.spare.empty()) return {};
  std::string buffer = std::move(pool.spare.back());
  pool.spare.pop_back();
  buffer.clear();
  return buffer;
}

absl::Cord LendAsCord(std::string buffer) {
  auto lent = std::make_unique<std::string>(std::move(buffer));
  const std::string_view bytes = *lent;
  return absl::MakeCordFromExternal(bytes, [lent = std::move(lent)] {
    BufferPool& pool = SharedBufferPool();
    const std::scoped_lock lock(pool.mutex);
    if (pool.spare.size() < kMostSpareBuffers)
      pool.spare.push_back(std::move(*lent));
  });
}

void FreeSpareBuffers() {
  BufferPool& pool = SharedBufferPool();
  const std::scoped_lock lock(pool.mutex);
  pool.spare.clear();
}

}  // namespace muster
