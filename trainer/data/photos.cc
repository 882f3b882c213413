#include "trainer/data/photos.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "trainer/data/node_store.h"
#include "trainer/data/photo_dataset.h"
#include "trainer/error.h"
#include "trainer/images/decode.h"

namespace muster::trainer {
namespace {

constexpr double kPartHeldOut = 0.2;
// Where there is a test split, these only choose the epoch.
constexpr double kPartHeldOutBesideTest = 0.1;
// They wait for the disk more than they compute.
constexpr int kHeaderThreads = 4;

}  // namespace

Photos::Photos(const std::filesystem::path& folder, uint64_t seed,
               const Group& group)
    : group_(group), root_(folder), folder_(ScanImageFolder(folder)) {
  const std::string listing =
      Concat(folder_.train.size(), " ", folder_.validation.size(), " ",
             folder_.test.size());
  if (std::ranges::count(group.Gather(listing), listing) != group.size())
    throw InputError(Concat(
        "the ranks find different images in ", folder.native(),
        "; make it the same on every node, and do not change it during a run"));
  std::vector<double> sides = KeepReadable(folder_.train);
  KeepReadable(folder_.validation);
  KeepReadable(folder_.test);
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
std::vector<double> Photos::KeepReadable(
    std::vector<LabelledFile>& files) const {
  std::vector<double> sides(files.size());
  std::atomic<size_t> next = group_.rank();
  std::vector<std::future<void>> threads(kHeaderThreads);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (size_t i = 0; (i = next.fetch_add(group_.size())) < files.size();) {
        try {
          sides[i] = ReadShorterSide(root_ / files[i].path);
        } catch (const BadImage& error) {
          skipped_->Add(files[i].path, error.what());
        }
      }
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  sides = group_.Sum(std::move(sides));
  std::vector<LabelledFile> all = std::exchange(files, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (sides[i] > 0) files.push_back(std::move(all[i]));
  }
  std::erase(sides, 0);
  return sides;
}

Splits Photos::AsSplits(const PhotoSettings& settings) const {
  StoreBudget budget = StoreBudget::OfNode(group_, settings.cache_bytes);
  const auto dataset = [&](const std::vector<LabelledFile>& files,
                           const PhotoSettings& its, bool is_kept) {
    const PhotoStore::Shape shape =
        PhotoDataset::ShapeOfStore(is_kept ? std::ssize(files) : 0, its);
    return files.empty()
               ? nullptr
               : std::make_shared<PhotoDataset>(
                     root_, files, its, ShareStoreOnNode(group_, shape, budget),
                     skipped_);
  };
  PhotoSettings for_scoring = settings;
  for_scoring.augmentation.reset();
  return {
      .classes = folder_.classes,
      .train = dataset(folder_.train, settings, /*is_kept=*/true),
      .validation = dataset(folder_.validation, for_scoring, /*is_kept=*/true),
      .test = dataset(folder_.test, for_scoring, /*is_kept=*/false),
      .validation_name = drew_validation_ ? "held-out" : "val",
      .skipped = skipped_};
}

}  // namespace muster::trainer
