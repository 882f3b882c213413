#include "trainer/data/class_folders.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "trainer/error.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

// The sorted paths below one folder, whose own path is their first `prefix`
// bytes.
struct Subtree {
  std::string_view path() const {
    return std::string_view(images.front()).substr(0, prefix);
  }

  // Its subfolders that have images, by name.
  std::map<std::string, Subtree> Children() const {
    std::map<std::string, Subtree> children;
    for (const std::string& image : images) {
      const size_t slash = image.find('/', prefix);
      if (slash == std::string::npos) continue;
      Subtree& child = children[image.substr(prefix, slash - prefix)];
      child = {
          {child.images.empty() ? &image : child.images.data(), &image + 1},
          slash + 1};
    }
    return children;
  }

  bool HoldsOnlyClasses() const {
    return Children().size() >= 2 &&
           std::ranges::all_of(images, [&](const std::string& image) {
             return image.find('/', prefix) != std::string::npos;
           });
  }

  // Past the lone folders that unpacking an archive leaves.
  Subtree Unwrapped() const {
    const std::map<std::string, Subtree> children = Children();
    const bool wraps =
        children.size() == 1 && !children.begin()->second.Children().empty();
    return wraps ? children.begin()->second.Unwrapped() : *this;
  }

  std::span<const std::string> images;
  size_t prefix = 0;
};

// "train" may be a class, and so may "freight train", so a folder whose name is
// more than the word must also hold nothing but classes.
Split SplitOf(const std::string& name, const Subtree& tree) {
  const Split split = SplitNamedIn(name);
  return split != nullptr && (WordsIn(name).front().size() == name.size() ||
                              tree.HoldsOnlyClasses())
             ? split
             : nullptr;
}

// The training split first.
std::vector<std::pair<Split, Subtree>> SplitsOf(const fs::path& root,
                                                const Subtree& top) {
  std::vector<std::pair<Split, Subtree>> splits;
  for (const auto& [name, child] : top.Children()) {
    const Split split = SplitOf(name, child.Unwrapped());
    if (split != nullptr)
      splits.emplace(
          split == &ImageFolder::train ? splits.begin() : splits.end(), split,
          child.Unwrapped());
  }
  if (splits.empty() || splits.front().first != &ImageFolder::train)
    return {{&ImageFolder::train, top}};
  const Subtree& train = splits.front().second;
  // Among many folders, it is a class with subfolders of its own.
  if (splits.size() == 1 &&
      (!train.HoldsOnlyClasses() || top.Children().size() > 3))
    return {{&ImageFolder::train, top}};
  if (splits.size() == 1 && top.Children().size() > 1)
    throw InputError(
        Concat((root / train.path()).native(),
               " looks like a training split, but no folder beside it is "
               "called val or test; rename one, or name that split itself as "
               "the data. If it is a class, rename it"));
  return splits;
}

void AddSplit(const fs::path& root, Split split, const Subtree& tree,
              ImageFolder& folder) {
  const std::map<std::string, Subtree> children = tree.Children();
  for (const auto& [name, child] : children) {
    const auto known = std::ranges::lower_bound(folder.classes, name);
    const bool is_known = known != folder.classes.end() && *known == name;
    // As competitions give their unlabelled images.
    if (!is_known && split == &ImageFolder::test && children.size() == 1)
      return;
    if (!is_known)
      throw InputError(
          Concat((root / child.path()).native(),
                 " is a class that the training split lacks, which has ",
                 ListSome(folder.classes, 10),
                 "; give it the very same name, or remove it"));
    for (const std::string& image : child.images)
      (folder.*split)
          .push_back({image, static_cast<int>(known - folder.classes.begin())});
  }
  std::ranges::sort(folder.*split, {}, &LabelledFile::path);
}

void NoteEmptyClasses(const FolderListing& found, const Subtree& train,
                      ImageFolder& folder) {
  std::vector<std::string> empty;
  for (const std::string& path : found.folders) {
    if (!path.starts_with(train.path()) ||
        path.find('/', train.prefix) + 1 != path.size())
      continue;
    const std::string name =
        path.substr(train.prefix, path.size() - train.prefix - 1);
    if (!std::ranges::binary_search(folder.classes, name))
      empty.push_back(name);
  }
  if (!empty.empty())
    folder.notes.push_back(
        "These folders have no image to train on, and are no classes: " +
        ListSome(empty, 10) + ".");
}

// A folder beside the classes that has all of them again, as some archives do.
// Empty if there is none.
std::string FindTwin(const Subtree& train) {
  const std::map<std::string, Subtree> children = train.Children();
  for (const auto& [name, child] : children) {
    const std::map<std::string, Subtree> inner = child.Children();
    if (inner.size() >= 2 && inner.size() + 1 == children.size() &&
        !inner.contains(name) &&
        std::ranges::all_of(inner, [&](const auto& each) {
          return children.contains(each.first);
        }))
      return std::string(child.path());
  }
  return "";
}

// As train_images and test_images are.
bool AreSplits(const std::vector<std::string>& names) {
  const auto count = [&](Split split) {
    return std::ranges::count(names, split, SplitNamedIn);
  };
  return count(nullptr) == 0 && count(&ImageFolder::train) == 1;
}

}  // namespace

ImageFolder LabelByFolders(const fs::path& folder, const FolderListing& found) {
  const auto refuse = [&](const std::string& cause) {
    return InputError(
        Concat(folder.native(), " ", cause,
               "; it needs a subfolder of images for each of two or more "
               "classes, as in cats/1.jpg and dogs/2.png, or a CSV file with "
               "the columns image and label"));
  };
  if (found.images.empty())
    throw refuse("holds no JPEG, PNG, WebP or BMP image, and no IDX files");
  const std::vector<std::pair<Split, Subtree>> splits =
      SplitsOf(folder, Subtree{found.images}.Unwrapped());
  const Subtree& train = splits.front().second;
  if (const std::string twin = FindTwin(train); !twin.empty()) {
    FolderListing rest = found;
    for (auto* paths : {&rest.images, &rest.folders})
      std::erase_if(*paths, [&](const std::string& path) {
        return path.starts_with(twin);
      });
    return LabelByFolders(folder, rest);
  }
  ImageFolder result;
  for (const auto& [name, child] : train.Children())
    result.classes.push_back(name);
  if (result.classes.size() < 2)
    throw refuse(result.classes.empty()
                     ? "has its images in no class's folder, as " +
                           train.images.front()
                     : "has only the class " + result.classes.front());
  if (AreSplits(result.classes))
    throw refuse(Concat("has ", ListSome(result.classes, 3),
                        ", which are splits and not classes"));
  NoteEmptyClasses(found, train, result);
  for (const auto& [split, tree] : splits)
    AddSplit(folder, split, tree, result);
  return result;
}

}  // namespace muster::trainer
