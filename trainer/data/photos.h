#ifndef MUSTER_TRAINER_DATA_PHOTOS_H_
#define MUSTER_TRAINER_DATA_PHOTOS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "trainer/collectives/group.h"
#include "trainer/data/dataset.h"
#include "trainer/data/image_folder.h"
#include "trainer/images/resample.h"

namespace muster::trainer {

struct PhotoSettings {
  int size = 224;  // Samples are RGB squares of this side.
  std::optional<Augmentation> augmentation = Augmentation();
  // The most that a node keeps of decoded photos, in memory or on its disk.
  int64_t cache_bytes = INT64_MAX;
  // For checks. A CPU has a quicker way to cut boxes than the tensor code.
  bool crop_as_on_gpu = false;
};

// A folder of images, with a subfolder for each class or a table of labels.
class Photos {
 public:
  // The ranks read each image's header between them, and leave out those that
  // fail. Without a `val` split, `seed` draws one. No copy of a training image
  // is scored. Throws InputError.
  Photos(const std::filesystem::path& folder, uint64_t seed, const Group& group,
         const std::string& label_column = "");

  const ImageFolder& folder() const { return folder_; }
  int usual_side() const { return usual_side_; }  // The median shorter side.

  // Every rank calls it, while the group lasts. An image that turns out to be
  // damaged gets kNoLabel, and joins `skipped`.
  Splits AsSplits(const PhotoSettings& settings) const;

 private:
  std::vector<double> KeepReadable(std::vector<LabelledFile>& files) const;

  const Group& group_;
  std::filesystem::path root_;
  ImageFolder folder_;
  std::shared_ptr<SkipList> skipped_ = std::make_shared<SkipList>();
  bool drew_validation_ = false;
  int usual_side_ = 0;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_PHOTOS_H_
