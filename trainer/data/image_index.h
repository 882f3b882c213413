#ifndef MUSTER_TRAINER_DATA_IMAGE_INDEX_H_
#define MUSTER_TRAINER_DATA_IMAGE_INDEX_H_

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trainer/data/image_folder.h"

namespace muster::trainer {

// Finds images by what tables call them: a path from anywhere, a file's name,
// or that name without its extension or its leading zeros.
class ImageIndex {
 public:
  // The paths are in order, and must outlive it.
  explicit ImageIndex(std::span<const std::string> images);

  bool MayName(std::string_view cell) const;

  // The images that fit best: by more of the path, then by lying in the table's
  // `folder`, which ends in a slash, and then in one that is named for `split`.
  std::vector<const std::string*> Find(std::string_view cell,
                                       std::string_view folder,
                                       Split split) const;

 private:
  // By the simplest form of their names, alone and after their folder's.
  std::unordered_map<std::string, std::vector<const std::string*>> images_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IMAGE_INDEX_H_
