// Reads labelled images from IDX files, the format of MNIST. It needs no
// LibTorch, so the CLI checks a folder with it before it submits anything.
// Errors are InputError, and name the file.

#ifndef MUSTER_TRAINER_DATA_IDX_H_
#define MUSTER_TRAINER_DATA_IDX_H_

#include <cstdint>
#include <filesystem>
#include <vector>

namespace muster::trainer {

struct IdxFiles {
  std::filesystem::path train_images;
  std::filesystem::path train_labels;
  std::filesystem::path test_images;
  std::filesystem::path test_labels;
};

// Finds train-images-idx3-ubyte and its three kin: plain or gzipped, with - or
// . in their names, in any letter case, with t10k or test for the held-out
// part, in the folder or in torchvision's MNIST/raw below it.
IdxFiles FindIdxFiles(const std::filesystem::path& folder);

// Whether the folder is meant as such a data set, whole or not.
bool HoldsIdxFiles(const std::filesystem::path& folder);

struct GreyImages {
  int64_t count() const { return static_cast<int64_t>(labels.size()); }

  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> pixels;  // Image by image, row by row.
  std::vector<uint8_t> labels;
};

struct IdxData {
  GreyImages train;
  GreyImages test;
  int classes = 0;  // One more than the highest label.
};

IdxData ReadIdxData(const IdxFiles& files);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IDX_H_
