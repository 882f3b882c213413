// Finds the classes and the splits in a folder of images. It reads no file and
// needs no library, so the CLI checks a folder with it before it submits
// anything.

#ifndef MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_
#define MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace muster::trainer {

struct LabelledFile {
  std::string path;  // Within the folder.
  int label = 0;
};

// Each list is in the order of its paths.
struct ImageFolder {
  std::vector<std::string> classes;  // In the order of their bytes.
  std::vector<LabelledFile> train;
  std::vector<LabelledFile> validation;
  std::vector<LabelledFile> test;
  // What was passed over that the user might miss.
  std::vector<std::string> notes;
};

// Throws InputError if the layout is not one of a subfolder for each class.
ImageFolder ScanImageFolder(const std::filesystem::path& folder);

// All images below the folder, by their paths within it, in order.
std::vector<std::string> FindImages(const std::filesystem::path& folder);

// Moves a part of each class from `train` to `validation`: at least one image,
// but never the last. The seed and a file's name decide, so most files stay on
// their side when others are added.
void HoldOut(double part, uint64_t seed, ImageFolder& folder);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IMAGE_FOLDER_H_
