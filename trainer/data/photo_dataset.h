#ifndef MUSTER_TRAINER_DATA_PHOTO_DATASET_H_
#define MUSTER_TRAINER_DATA_PHOTO_DATASET_H_

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "trainer/data/dataset.h"
#include "trainer/data/device_rows.h"
#include "trainer/data/image_folder.h"
#include "trainer/data/photos.h"
#include "trainer/images/photo_store.h"

namespace muster::trainer {

// One split of a folder of photos. Each is decoded once, to a square: its
// middle, or for augmentation all of it, squeezed, so that a device can cut
// boxes from a batch of equal shapes.
class PhotoDataset final : public Dataset {
 public:
  // What its store is to hold.
  static PhotoStore::Shape ShapeOfStore(int64_t photos,
                                        const PhotoSettings& settings);

  PhotoDataset(std::filesystem::path root, std::vector<LabelledFile> files,
               const PhotoSettings& settings, std::unique_ptr<PhotoStore> store,
               std::shared_ptr<SkipList> skipped);

  int64_t size() const override { return std::ssize(files_); }
  std::string NameOf(int64_t index) const override {
    return files_.at(index).path;
  }
  Batch Get(std::span<const int64_t> indices,
            std::optional<uint64_t> seed) const override;
  Batch GetOn(at::Device device, std::span<const int64_t> indices,
              std::optional<uint64_t> seed) const override;
  void KeepOn(at::Device device, int64_t most_bytes) const override {
    on_device_.KeepOn(device, most_bytes);
  }

 private:
  // Its pixels are the store's, or else lie in `decoded`. Throws BadImage.
  PhotoStore::Photo Square(int64_t index, Image& decoded) const;
  Box BoxOf(int64_t index, float aspect, uint64_t seed) const;
  void Draw(int64_t index, std::optional<uint64_t> seed, uint8_t* out) const;
  // If `write` throws BadImage, this notes the photo, makes `out` grey and
  // returns false.
  bool WriteOrSkip(int64_t index, std::span<uint8_t> out,
                   const std::function<void()>& write) const;

  const std::filesystem::path root_;
  const std::vector<LabelledFile> files_;
  const PhotoSettings settings_;
  const int square_side_;
  const std::unique_ptr<PhotoStore> store_;
  const std::shared_ptr<SkipList> skipped_;
  mutable DeviceRows on_device_;
  // Of those that were sent to a device; 0 for one that could not be read.
  mutable std::vector<std::atomic<float>> aspects_;
  mutable std::atomic<int> vanished_ = 0;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_PHOTO_DATASET_H_
