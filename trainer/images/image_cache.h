#ifndef MUSTER_TRAINER_IMAGES_IMAGE_CACHE_H_
#define MUSTER_TRAINER_IMAGES_IMAGE_CACHE_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "trainer/images/image.h"

namespace muster::trainer {

// Keeps images as ReadImage returns them, until its budget is used. It then
// takes no more and drops none: an epoch visits each image once, so evicting
// would only trade one miss for another. Any thread may call it.
class ImageCache {
 public:
  explicit ImageCache(int64_t budget_bytes) : room_(budget_bytes) {}

  // Throws BadImage.
  std::shared_ptr<const Image> Read(const std::filesystem::path& path, int side,
                                    double most_aspect);

 private:
  std::mutex mutex_;
  int64_t room_;
  std::map<std::tuple<std::string, int, double>, std::shared_ptr<const Image>>
      images_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_IMAGE_CACHE_H_
