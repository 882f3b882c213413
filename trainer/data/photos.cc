#include "trainer/data/photos.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <iostream>
#include <set>

#include "trainer/data/hold_out.h"
#include "trainer/data/node_store.h"
#include "trainer/data/photo_dataset.h"
#include "trainer/error.h"
#include "trainer/images/decode.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

constexpr double kPartHeldOut = 0.2;
// Where there is a test split, these only choose the epoch.
constexpr double kPartHeldOutBesideTest = 0.1;
// They often wait for the disk.
constexpr int kLeastThreads = 4;

}  // namespace

Photos::Photos(const std::filesystem::path& folder, uint64_t seed,
               const Group& group, const std::string& label_column)
    : group_(group),
      root_(folder),
      folder_(ScanImageFolder(folder, label_column)) {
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
  std::vector<std::string> copies = DropScoredCopies(folder_);
  drew_validation_ = folder_.validation.empty();
  if (drew_validation_) {
    HoldOut(folder_.test.empty() ? kPartHeldOut : kPartHeldOutBesideTest, seed,
            folder_);
    std::ranges::move(DropScoredCopies(folder_), std::back_inserter(copies));
  }
  if (!copies.empty())
    folder_.notes.push_back(Concat("Left ", Count(std::ssize(copies), "image"),
                                   " out of the scoring, as copies of others: ",
                                   ListSome(copies, 3), "."));
}

// Returns their shorter sides, and fills in their fingerprints.
std::vector<double> Photos::KeepReadable(
    std::vector<LabelledFile>& files) const {
  std::vector<double> sides(files.size());
  std::vector<double> fingerprints(files.size());
  std::atomic<size_t> next = group_.rank();
  std::vector<std::future<void>> threads(
      std::max(kLeastThreads, at::get_num_threads()));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (size_t i = 0; (i = next.fetch_add(group_.size())) < files.size();) {
        try {
          const ImageFacts facts = InspectImage(root_ / files[i].path);
          sides[i] = facts.shorter_side;
          // As many bits as a double holds.
          fingerprints[i] =
              static_cast<double>(facts.fingerprint % (uint64_t{1} << 53));
        } catch (const BadImage& error) {
          skipped_->Add(files[i].path, error.what());
        }
      }
    });
  }
  for (std::future<void>& thread : threads) {
    // Silence would be taken for a hang.
    while (thread.wait_for(std::chrono::minutes(1)) ==
           std::future_status::timeout) {
      if (group_.rank() == 0)
        std::cout << Concat("Checked ", std::min<size_t>(next, files.size()),
                            " of ", files.size(), " images.\n")
                  << std::flush;
    }
    thread.get();
  }
  sides = group_.Sum(std::move(sides));
  fingerprints = group_.Sum(std::move(fingerprints));
  std::vector<LabelledFile> all = std::exchange(files, {});
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].fingerprint = static_cast<uint64_t>(fingerprints[i]);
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
