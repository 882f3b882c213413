#ifndef MUSTER_TRAINER_DATA_TABLE_LABELS_H_
#define MUSTER_TRAINER_DATA_TABLE_LABELS_H_

#include <filesystem>
#include <optional>
#include <string>

#include "trainer/data/folder_listing.h"
#include "trainer/data/image_folder.h"

namespace muster::trainer {

struct TableLabels {
  std::optional<ImageFolder> labelled;
  bool is_guess = false;  // As in LabelTable, of all the tables.
  // Otherwise: why a table that may be meant as the labels gave none.
  std::string doubt;
};

// Puts together what all the tables in a folder say of its images. Throws
// InputError if they contradict each other, or have a bad row.
TableLabels LabelByTables(const std::filesystem::path& folder,
                          const FolderListing& found,
                          const std::string& label_column);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_TABLE_LABELS_H_
