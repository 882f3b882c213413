#include "trainer/images/image_cache.h"

#include "trainer/images/decode.h"

namespace muster::trainer {
namespace {

constexpr int64_t kBookkeepingBytes = 200;

}  // namespace

std::shared_ptr<const Image> ImageCache::Read(const std::filesystem::path& path,
                                              int side, double most_aspect) {
  const std::tuple key(path.native(), side, most_aspect);
  std::unique_lock lock(mutex_);
  if (const auto found = images_.find(key); found != images_.end())
    return found->second;
  lock.unlock();
  auto image =
      std::make_shared<const Image>(ReadImage(path, side, most_aspect));
  const int64_t cost =
      std::ssize(image->rgb) + std::ssize(path.native()) + kBookkeepingBytes;
  lock.lock();
  if (cost <= room_ && images_.emplace(key, image).second) room_ -= cost;
  return image;
}

}  // namespace muster::trainer
