#include "trainer/data/idx.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <string>

#include "trainer/data/gzip_reader.h"
#include "trainer/error.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr uint8_t kUnsignedByteType = 0x08;
constexpr double kMaxBytes = 0x1p33;
constexpr int64_t kMinSide =
    6;  // What the models' convolutions and pooling need.

// "Train-Images.idx3-ubyte.gz" and its variants become
// "train-images-idx3-ubyte".
std::string UsualName(const fs::path& path) {
  std::string name = path.filename();
  for (char& c : name)
    c = c == '.' || c == '_'
            ? '-'
            : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name.ends_with("-gz")) name.resize(name.size() - 3);
  if (const size_t test = name.rfind("test-"); test != std::string::npos)
    name.replace(test, 4, "t10k");
  return name;
}

// Empty if the folder has no file whose usual name ends in `ending`.
fs::path FindFile(const fs::path& folder, const std::string& ending) {
  std::map<std::string, fs::path>
      found;  // One set may be there both packed and not.
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder, error)) {
    const std::string name = UsualName(entry.path());
    if (!name.ends_with(ending) || name.starts_with('-') ||
        !entry.is_regular_file(error))
      continue;
    if (const auto [place, added] = found.emplace(name, entry.path()); !added)
      place->second = std::min(place->second, entry.path());
  }
  if (found.size() > 1) {
    throw InputError(Concat(folder.native(), " holds several data sets (",
                            found.begin()->second.filename().native(), " and ",
                            found.rbegin()->second.filename().native(),
                            "); keep one to a folder"));
  }
  return found.empty() ? fs::path() : found.begin()->second;
}

struct IdxArray {
  std::vector<int64_t> sizes;
  std::vector<uint8_t> values;
};

std::vector<int64_t> ReadHeader(GzipReader& reader, const fs::path& path,
                                int dimensions) {
  std::array<uint8_t, 4> word = {};
  const size_t length = reader.Read(word.data(), word.size());
  if (length < word.size() || word[0] != 0 || word[1] != 0) {
    throw InputError(Concat(path.native(), ": ",
                            length == 0
                                ? "the file is empty"
                                : "this is not an IDX file, whose magic number "
                                  "begins with two zero bytes",
                            "; download it again"));
  }
  if (word[2] != kUnsignedByteType)
    throw InputError(Concat(path.native(), ": its values are of IDX type ",
                            int{word[2]},
                            "; save them as unsigned bytes, type 8"));
  if (word[3] != dimensions) {
    throw InputError(Concat(path.native(), ": its header gives ", int{word[3]},
                            " as the number of dimensions, and ",
                            dimensions == 1 ? "labels have 1" : "images have 3",
                            "; are the images and the labels swapped?"));
  }
  std::vector<int64_t> sizes;
  for (int i = 0; i < dimensions; ++i) {
    if (reader.Read(word.data(), word.size()) < word.size())
      throw InputError(Concat(
          path.native(),
          ": the file is cut short within its header; download it again"));
    sizes.push_back(int64_t{word[0]} << 24 | word[1] << 16 | word[2] << 8 |
                    word[3]);
  }
  return sizes;
}

IdxArray ReadArray(const fs::path& path, int dimensions) {
  GzipReader reader(path);
  IdxArray array = {.sizes = ReadHeader(reader, path, dimensions),
                    .values = {}};
  double promised = 1;
  for (const int64_t size : array.sizes) promised *= static_cast<double>(size);
  if (promised > kMaxBytes)
    throw InputError(Concat(path.native(),
                            ": its header promises more than the limit of 8 "
                            "GiB; IDX sizes are big-endian"));
  if (promised == 0)
    throw InputError(
        Concat(path.native(), ": its header says that it holds nothing"));

  // In steps, so that a false header costs no memory.
  const auto expected = static_cast<size_t>(promised);
  for (size_t filled = 0; filled < expected;) {
    const auto step = static_cast<unsigned>(
        std::min<size_t>(expected - filled, size_t{1} << 24));
    array.values.resize(filled + step);
    const size_t count = reader.Read(array.values.data() + filled, step);
    filled += count;
    if (count < step) {
      throw InputError(
          Concat(path.native(), ": the file is cut short: its header promises ",
                 array.sizes[0], " items, and it holds ",
                 filled / (expected / array.sizes[0]), "; download it again"));
    }
  }
  if (uint8_t extra = 0; reader.Read(&extra, 1) != 0) {
    throw InputError(Concat(path.native(), ": the file goes on after the ",
                            array.sizes[0],
                            " items that its header promises; correct the "
                            "header, or download it again"));
  }
  return array;
}

GreyImages ReadPart(const fs::path& images_path, const fs::path& labels_path) {
  IdxArray images = ReadArray(images_path, 3);
  IdxArray labels = ReadArray(labels_path, 1);
  if (images.sizes[0] != labels.sizes[0]) {
    throw InputError(Concat(images_path.native(), " holds ", images.sizes[0],
                            " images, but ", labels_path.native(), " holds ",
                            labels.sizes[0],
                            " labels; use files of one data set"));
  }
  if (std::min(images.sizes[1], images.sizes[2]) < kMinSide) {
    throw InputError(Concat(
        images_path.native(), ": its images are ", images.sizes[1], "x",
        images.sizes[2], ", and need at least ", kMinSide, " pixels a side"));
  }
  return {.height = images.sizes[1],
          .width = images.sizes[2],
          .pixels = std::move(images.values),
          .labels = std::move(labels.values)};
}

}  // namespace

bool HoldsIdxFiles(const fs::path& folder) {
  for (const char* below : {"", "raw", "MNIST/raw"}) {
    std::error_code error;
    for (const fs::directory_entry& entry :
         fs::directory_iterator(folder / below, error)) {
      if (UsualName(entry.path()).ends_with("-ubyte")) return true;
    }
  }
  return false;
}

IdxFiles FindIdxFiles(const fs::path& folder) {
  std::error_code error;
  fs::path place = folder;
  for (const char* below : {"raw", "MNIST/raw"}) {
    if (FindFile(place, "train-images-idx3-ubyte").empty() &&
        fs::is_directory(folder / below, error))
      place = folder / below;
  }
  const auto require = [&](const std::string& name) {
    fs::path path = FindFile(place, name);
    if (path.empty())
      throw InputError(Concat(place.native(), " has no ", name,
                              " (plain or .gz); it needs the four IDX files of "
                              "an MNIST-style data set"));
    return path;
  };
  return {require("train-images-idx3-ubyte"),
          require("train-labels-idx1-ubyte"), require("t10k-images-idx3-ubyte"),
          require("t10k-labels-idx1-ubyte")};
}

IdxData ReadIdxData(const IdxFiles& files) {
  IdxData data = {.train = ReadPart(files.train_images, files.train_labels),
                  .test = ReadPart(files.test_images, files.test_labels)};
  if (data.train.height != data.test.height ||
      data.train.width != data.test.width) {
    throw InputError(Concat(
        files.test_images.native(), " holds images of ", data.test.height, "x",
        data.test.width, ", but those to train on are ", data.train.height, "x",
        data.train.width, "; use files of one data set"));
  }
  data.classes = 1 + std::max(std::ranges::max(data.train.labels),
                              std::ranges::max(data.test.labels));
  return data;
}

}  // namespace muster::trainer
