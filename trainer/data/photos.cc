#include "trainer/data/photos.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "trainer/error.h"
#include "trainer/images/decode.h"
#include "trainer/images/image_cache.h"
#include "trainer/seeds.h"

namespace muster::trainer {
namespace {

constexpr double kPartHeldOut = 0.2;
// Where there is a test split, these only choose the epoch.
constexpr double kPartHeldOutBesideTest = 0.1;
// They wait for the disk more than they compute.
constexpr int kHeaderThreads = 4;
constexpr uint8_t kGrey = 128;
constexpr double kMostAspectInTraining = 2;
// With more, it is not the images that are at fault.
constexpr int kMostVanished = 10;

class PhotoDataset final : public Dataset {
 public:
  PhotoDataset(std::filesystem::path root, std::vector<LabelledFile> files,
               const PhotoSettings& settings, std::shared_ptr<ImageCache> cache,
               std::shared_ptr<SkipList> skipped)
      : root_(std::move(root)),
        files_(std::move(files)),
        settings_(settings),
        cache_(std::move(cache)),
        skipped_(std::move(skipped)) {}

  int64_t size() const override { return std::ssize(files_); }
  std::string NameOf(int64_t index) const override {
    return files_.at(index).path;
  }

  Batch Get(std::span<const int64_t> indices,
            std::optional<uint64_t> seed) const override {
    const int64_t side = settings_.size;
    const at::Tensor pixels =
        at::empty({std::ssize(indices), side, side, kRgb}, at::kByte);
    const at::Tensor labels = at::empty({std::ssize(indices)}, at::kLong);
    auto* out = pixels.data_ptr<uint8_t>();
    auto* label = labels.data_ptr<int64_t>();
    for (const int64_t index : indices) {
      try {
        Draw(index, seed, out);
        *label = files_[index].label;
      } catch (const BadImage& error) {
        Skip(files_[index].path, error);
        std::fill_n(out, pixels.stride(0), kGrey);
        *label = kNoLabel;
      }
      out += pixels.stride(0);
      ++label;
    }
    return {pixels.permute({0, 3, 1, 2}), labels};
  }

 private:
  void Skip(const std::string& path, const BadImage& error) const {
    const bool is_new = skipped_->Add(path, error.what());
    if (is_new && dynamic_cast<const UnreadableFile*>(&error) != nullptr &&
        ++vanished_ > kMostVanished)
      throw std::runtime_error(Concat(
          "many images in ", root_.native(),
          " were there at the start, and now fail, such as ", Printable(path),
          ": ", error.what(), "; check the disk or the mount"));
  }

  void Draw(int64_t index, std::optional<uint64_t> seed, uint8_t* out) const {
    const int side = settings_.size;
    const std::filesystem::path path = root_ / files_.at(index).path;
    if (!seed || !settings_.augmentation) {
      std::ranges::copy(cache_->Read(path, side, 1)->rgb, out);
      return;
    }
    // A little larger, since a random box is mostly smaller than the image.
    const std::shared_ptr<const Image> image =
        cache_->Read(path, side * 8 / 7, kMostAspectInTraining);
    Resample(*image,
             RandomBox(*image, *settings_.augmentation,
                       DeriveSeed(*seed, Purpose::kAugmentation, index)),
             side, side, out);
  }

  const std::filesystem::path root_;
  const std::vector<LabelledFile> files_;
  const PhotoSettings settings_;
  const std::shared_ptr<ImageCache> cache_;
  const std::shared_ptr<SkipList> skipped_;
  mutable std::atomic<int> vanished_ = 0;
};

}  // namespace

Photos::Photos(const std::filesystem::path& folder, uint64_t seed,
               const Group& group)
    : root_(folder), folder_(ScanImageFolder(folder)) {
  const std::string listing =
      Concat(folder_.train.size(), " ", folder_.validation.size(), " ",
             folder_.test.size());
  if (std::ranges::count(group.Gather(listing), listing) != group.size())
    throw InputError(Concat(
        "the ranks find different images in ", folder.native(),
        "; make it the same on every node, and do not change it during a run"));
  std::vector<double> sides = KeepReadable(folder_.train, group);
  KeepReadable(folder_.validation, group);
  KeepReadable(folder_.test, group);
  std::set<int> classes_left;
  for (const LabelledFile& file : folder_.train)
    classes_left.insert(file.label);
  if (classes_left.size() < 2) {
    const auto causes = skipped_->Gather(group);
    throw InputError(Concat(
        folder.native(), " has readable images of fewer than two classes; ",
        Count(std::ssize(causes), "file"), " failed, such as ",
        causes.begin()->first, ": ", causes.begin()->second));
  }
  const auto middle = sides.begin() + (std::ssize(sides) / 2);
  std::ranges::nth_element(sides, middle);
  usual_side_ = static_cast<int>(*middle);
  drew_validation_ = folder_.validation.empty();
  if (drew_validation_)
    HoldOut(folder_.test.empty() ? kPartHeldOut : kPartHeldOutBesideTest, seed,
            folder_);
}

// Returns their shorter sides.
std::vector<double> Photos::KeepReadable(std::vector<LabelledFile>& files,
                                         const Group& group) const {
  std::vector<double> sides(files.size());
  std::atomic<size_t> next = group.rank();
  std::vector<std::future<void>> threads(kHeaderThreads);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (size_t i = 0; (i = next.fetch_add(group.size())) < files.size();) {
        try {
          sides[i] = ReadShorterSide(root_ / files[i].path);
        } catch (const BadImage& error) {
          skipped_->Add(files[i].path, error.what());
        }
      }
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  sides = group.Sum(std::move(sides));
  std::vector<LabelledFile> all = std::exchange(files, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (sides[i] > 0) files.push_back(std::move(all[i]));
  }
  std::erase(sides, 0);
  return sides;
}

Splits Photos::AsSplits(const PhotoSettings& settings) const {
  const auto cache = std::make_shared<ImageCache>(settings.cache_bytes);
  const auto dataset = [&](const std::vector<LabelledFile>& files) {
    return files.empty() ? nullptr
                         : std::make_shared<PhotoDataset>(
                               root_, files, settings, cache, skipped_);
  };
  return {.classes = folder_.classes,
          .train = dataset(folder_.train),
          .validation = dataset(folder_.validation),
          .test = dataset(folder_.test),
          .validation_name = drew_validation_ ? "held-out" : "val",
          .skipped = skipped_};
}

}  // namespace muster::trainer
