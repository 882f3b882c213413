#include "trainer/data/image_index.h"

#include <algorithm>
#include <tuple>

#include "trainer/data/folder_listing.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

// More images of one name cannot be told apart at a fair cost.
constexpr size_t kMostCompared = 64;

std::string_view NameOf(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view FolderOf(std::string_view path) {
  return path.substr(0, path.size() - NameOf(path).size());
}

std::string_view WithoutExtension(std::string_view path) {
  return IsImageName(path) ? path.substr(0, path.rfind('.')) : path;
}

std::string WithSlashes(std::string_view cell) {
  std::string path(cell);
  std::ranges::replace(path, '\\', '/');
  return path;
}

// A spreadsheet drops the zeros before a number.
std::string KeyOf(std::string_view path) {
  std::string_view stem = WithoutExtension(NameOf(path));
  if (stem.find_first_not_of("0123456789") == std::string_view::npos) {
    while (stem.size() > 1 && stem.front() == '0') stem.remove_prefix(1);
  }
  return AsciiLower(std::string(stem));
}

std::string KeyWithFolder(std::string_view path) {
  const std::string_view folder = FolderOf(path);
  return AsciiLower(std::string(NameOf(folder.substr(0, folder.size() - 1)))) +
         "/" + KeyOf(path);
}

// How many folders at the ends of the two paths are the same.
int SharedFolders(std::string_view one, std::string_view other) {
  int count = 0;
  for (one = FolderOf(one), other = FolderOf(other);
       !one.empty() && !other.empty(); ++count) {
    one.remove_suffix(1);
    other.remove_suffix(1);
    if (NameOf(one) != NameOf(other)) break;
    one = FolderOf(one);
    other = FolderOf(other);
  }
  return count;
}

}  // namespace

ImageIndex::ImageIndex(std::span<const std::string> images) {
  for (const std::string& image : images) {
    images_[KeyOf(image)].push_back(&image);
    images_[KeyWithFolder(image)].push_back(&image);
  }
}

bool ImageIndex::MayName(std::string_view cell) const {
  return !cell.empty() && images_.contains(KeyOf(WithSlashes(cell)));
}

std::vector<const std::string*> ImageIndex::Find(std::string_view cell,
                                                 std::string_view folder,
                                                 Split split) const {
  const std::string path = WithSlashes(cell);
  auto found = images_.find(KeyWithFolder(path));
  if (found == images_.end() || FolderOf(path).empty())
    found = images_.find(KeyOf(path));
  if (found == images_.end() || cell.empty()) return {};
  const std::vector<const std::string*>& candidates = found->second;
  // They are in the order of their paths.
  const std::string exact = Concat(folder, path);
  if (const auto at = std::ranges::lower_bound(
          candidates, std::string_view(exact), {},
          [](const std::string* image) { return std::string_view(*image); });
      at != candidates.end() && **at == exact)
    return {*at};
  if (candidates.size() > kMostCompared) return {candidates[0], candidates[1]};
  std::vector<const std::string*> best;
  std::tuple<int, bool, bool, bool> best_fit;
  for (const std::string* image : candidates) {
    const Split named = SplitNamedIn(FolderOf(*image));
    const std::tuple fit(SharedFolders(path, *image),
                         image->starts_with(folder), named == split,
                         NameOf(path) == NameOf(*image) ||
                             NameOf(path) == WithoutExtension(NameOf(*image)));
    if (best.empty() || fit > best_fit) {
      best = {image};
      best_fit = fit;
    } else if (fit == best_fit) {
      best.push_back(image);
    }
  }
  return best;
}

}  // namespace muster::trainer
