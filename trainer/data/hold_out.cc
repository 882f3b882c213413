#include "trainer/data/hold_out.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "trainer/seeds.h"

namespace muster::trainer {

void HoldOut(double part, uint64_t seed, ImageFolder& folder) {
  std::vector<std::vector<std::pair<uint64_t, LabelledFile>>> drawn(
      folder.classes.size());
  std::unordered_map<uint64_t, uint64_t> lots;  // By fingerprint.
  for (LabelledFile& file : std::exchange(folder.train, {})) {
    // By the name alone, so that it does not matter what wraps the classes.
    const uint64_t lot =
        DeriveSeed(seed, Purpose::kSplit,
                   HashOf(std::filesystem::path(file.path).filename().native()),
                   file.label);
    auto& of_class = drawn[file.label];
    const uint64_t shared =
        lots.try_emplace(file.fingerprint, lot).first->second;
    of_class.emplace_back(shared, std::move(file));
  }
  for (auto& files : drawn) {
    std::ranges::stable_sort(files, {},
                             [](const auto& each) { return each.first; });
    const int64_t count = std::ssize(files);
    const int64_t held = std::min(
        count - 1,
        std::max<int64_t>(1, std::llround(part * static_cast<double>(count))));
    for (int64_t i = 0; i < count; ++i)
      (i < held ? folder.validation : folder.train)
          .push_back(std::move(files[i].second));
  }
  std::ranges::sort(folder.train, {}, &LabelledFile::path);
  std::ranges::sort(folder.validation, {}, &LabelledFile::path);
}

std::vector<std::string> DropScoredCopies(ImageFolder& folder) {
  std::unordered_set<uint64_t> seen;
  for (const LabelledFile& file : folder.train) seen.insert(file.fingerprint);
  std::vector<std::string> dropped;
  for (auto* split : {&folder.test, &folder.validation}) {
    for (LabelledFile& file : std::exchange(*split, {})) {
      if (seen.insert(file.fingerprint).second) {
        split->push_back(std::move(file));
      } else {
        dropped.push_back(std::move(file.path));
      }
    }
  }
  return dropped;
}

}  // namespace muster::trainer
