#ifndef MUSTER_TRAINER_DATA_CLASS_FOLDERS_H_
#define MUSTER_TRAINER_DATA_CLASS_FOLDERS_H_

#include <filesystem>

#include "trainer/data/folder_listing.h"
#include "trainer/data/image_folder.h"

namespace muster::trainer {

// Takes each subfolder for a class, below the folders of any splits. Throws
// InputError if the layout is another.
ImageFolder LabelByFolders(const std::filesystem::path& folder,
                           const FolderListing& found);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_CLASS_FOLDERS_H_
