#include "trainer/data/image_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <sstream>
#include <utility>

#include "trainer/error.h"
#include "trainer/seeds.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxImages = 20'000'000;
// The confusion matrix grows with the square.
constexpr size_t kMaxClasses = 5000;

bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

class Walker {
 public:
  explicit Walker(fs::path root) : root_(std::move(root)) {
    Walk("", 0);
    std::ranges::sort(images);
  }

  std::vector<std::string> images;
  std::map<std::string, int64_t> unsupported;  // By extension.
  std::vector<std::string> unreadable;
  std::vector<std::string> folders_found;  // Each ends in a slash.

 private:
  void Walk(const std::string& prefix, size_t depth) {
    const fs::path folder = root_ / prefix;
    if (depth > kMaxDepth)
      throw InputError(Concat(folder.native(), " is deeper than the limit of ",
                              kMaxDepth, " folders; move the images up"));
    // Links are followed, but to no folder twice, which also ends loops.
    if (struct stat status = {};
        stat(folder.c_str(), &status) == 0 &&
        !seen_.emplace(status.st_dev, status.st_ino).second)
      return;
    std::error_code error;
    std::vector<std::pair<bool, std::string>> folders;  // Links last.
    fs::directory_iterator entries(folder, error);
    if (error)
      unreadable.push_back(Concat(folder.native(), " (", error.message(), ")"));
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') ||
          IsOneOf(name, {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}))
        continue;
      if (entry.is_directory(error)) {
        folders.emplace_back(entry.is_symlink(error), prefix + name + "/");
      } else if (!entry.is_other(error)) {
        AddFile(prefix + name, AsciiLower(entry.path().extension()));
      }
    }
    std::ranges::sort(folders);
    for (const auto& [is_link, path] : folders) {
      folders_found.push_back(path);
      Walk(path, depth + 1);
    }
  }

  void AddFile(std::string path, const std::string& extension) {
    if (IsOneOf(extension,
                {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp"}))
      images.push_back(std::move(path));
    if (IsOneOf(extension, {".heic", ".heif", ".avif", ".gif", ".tif", ".tiff",
                            ".jxl", ".ppm", ".pgm", ".dng", ".cr2", ".nef"}))
      ++unsupported[extension];
    if (images.size() > kMaxImages)
      throw InputError(Concat(root_.native(), " holds more than the limit of ",
                              kMaxImages, " images; train on a part"));
  }

  const fs::path root_;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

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

using Split = std::vector<LabelledFile> ImageFolder::*;

// "train" may be a class, and so may "freight train", so a folder whose name is
// more than the word must also hold nothing but classes.
Split SplitOf(const std::string& name, const Subtree& tree) {
  std::string words = AsciiLower(name);
  std::ranges::replace_if(
      words, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    if (word != words && !tree.HoldsOnlyClasses()) return nullptr;
    if (IsOneOf(word, {"train", "training"})) return &ImageFolder::train;
    if (IsOneOf(word, {"val", "valid", "validation", "eval", "dev"}))
      return &ImageFolder::validation;
    if (IsOneOf(word, {"test", "testing"})) return &ImageFolder::test;
  }
  return nullptr;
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

std::vector<std::string> NotesOf(const Walker& found) {
  std::vector<std::string> notes;
  notes.reserve(found.unsupported.size() + 1);
  for (const auto& [extension, count] : found.unsupported)
    notes.push_back(Concat("Passed over ", Count(count, extension + " file"),
                           "; convert them to JPEG or PNG."));
  if (!found.unreadable.empty())
    notes.push_back("Passed over folders that cannot be read: " +
                    ListSome(found.unreadable, 3) + ".");
  return notes;
}

void NoteEmptyClasses(const Walker& found, const Subtree& train,
                      ImageFolder& folder) {
  std::vector<std::string> empty;
  for (const std::string& path : found.folders_found) {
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

void NoteImagesWithoutClass(const Walker& found, ImageFolder& folder) {
  std::set<std::string_view> left(found.images.begin(), found.images.end());
  for (const auto* split : {&folder.train, &folder.validation, &folder.test}) {
    for (const LabelledFile& file : *split) left.erase(file.path);
  }
  if (!left.empty())
    folder.notes.push_back(
        Concat("Passed over ", Count(std::ssize(left), "image"),
               " outside the classes' folders, such as ", *left.begin(), "."));
}

}  // namespace

ImageFolder ScanImageFolder(const fs::path& folder) {
  if (std::error_code error; !fs::is_directory(folder, error))
    throw InputError(Concat(
        folder.native(),
        fs::exists(folder, error) ? " is not a folder" : " does not exist",
        "; name a folder with a subfolder of images for each class, or one of "
        "IDX files"));
  const Walker found(folder);
  ImageFolder result = {.notes = NotesOf(found)};
  const auto refuse = [&](const std::string& cause) {
    std::string message =
        Concat(folder.native(), " ", cause,
               "; it needs a subfolder of images for each of two or more "
               "classes, as in cats/1.jpg and dogs/2.png.");
    for (const std::string& note : result.notes) message += " " + note;
    return InputError(message);
  };
  if (found.images.empty())
    throw refuse("holds no JPEG, PNG, WebP or BMP image, and no IDX files");

  const std::vector<std::pair<Split, Subtree>> splits =
      SplitsOf(folder, Subtree{found.images}.Unwrapped());
  const Subtree& train = splits.front().second;
  for (const auto& [name, child] : train.Children())
    result.classes.push_back(name);
  if (result.classes.size() < 2)
    throw refuse(result.classes.empty()
                     ? "has its images in no class's folder, as " +
                           train.images.front()
                     : "has only the class " + result.classes.front());
  if (result.classes.size() > kMaxClasses)
    throw InputError(Concat(folder.native(), " has ", result.classes.size(),
                            " classes, and the limit is ", kMaxClasses,
                            "; merge or leave out some"));
  NoteEmptyClasses(found, train, result);
  for (const auto& [split, tree] : splits)
    AddSplit(folder, split, tree, result);
  if (result.train.size() + result.validation.size() + result.test.size() <
      found.images.size())
    NoteImagesWithoutClass(found, result);
  return result;
}

std::vector<std::string> FindImages(const fs::path& folder) {
  return Walker(folder).images;
}

void HoldOut(double part, uint64_t seed, ImageFolder& folder) {
  std::vector<std::vector<std::pair<uint64_t, LabelledFile>>> drawn(
      folder.classes.size());
  for (LabelledFile& file : std::exchange(folder.train, {})) {
    // By the name alone, so that it does not matter what wraps the classes.
    const uint64_t lot =
        DeriveSeed(seed, Purpose::kSplit,
                   HashOf(fs::path(file.path).filename().native()), file.label);
    auto& of_class = drawn[file.label];
    of_class.emplace_back(lot, std::move(file));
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

}  // namespace muster::trainer
