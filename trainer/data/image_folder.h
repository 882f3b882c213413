// Finds the classes and the splits in a folder of images. It reads no image and
// needs no library, so the CLI checks a folder with it before it submits
// anything.
#ifndef MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_
#define MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace muster::trainer {

struct LabelledFile {
  std::string path;  // Within the folder.
  int label = 0;
  uint64_t fingerprint = 0;  // Copies share it. 0 until the file is read.
};

// Each list is in the order of its paths.
struct ImageFolder {
  std::vector<std::string> classes;  // In the order of their bytes.
  std::vector<LabelledFile> train;
  std::vector<LabelledFile> validation;
  std::vector<LabelledFile> test;
  std::vector<std::string> tables;  // Those that gave the labels, if any did.
  // What was passed over that the user might miss.
  std::vector<std::string> notes;
};

using Split = std::vector<LabelledFile> ImageFolder::*;

// By the first word such as `train` or `val` in a name. Null if it has none.
Split SplitNamedIn(std::string_view name);

// The labels come from tables, or else from a subfolder for each class. Throws
// InputError if neither gives any.
ImageFolder ScanImageFolder(const std::filesystem::path& folder,
                            const std::string& label_column = "");

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_
