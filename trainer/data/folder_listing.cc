#include "trainer/data/folder_listing.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <utility>

#include "trainer/error.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxImages = 20'000'000;
constexpr size_t kMaxDepthOfTable = 3;

// Empty if it has none of them.
std::string_view EndingOf(std::string_view name,
                          std::initializer_list<std::string_view> endings) {
  const std::string lower = AsciiLower(std::string(name));
  for (const std::string_view ending : endings) {
    if (lower.ends_with(ending)) return ending;
  }
  return {};
}

bool IsTableName(std::string_view name) {
  return !EndingOf(name, {".csv", ".tsv", ".xlsx", ".xls"}).empty();
}

class Walker {
 public:
  Walker(fs::path root, FolderListing& found)
      : root_(std::move(root)), found_(found) {}

  void Walk(const std::string& prefix, size_t depth) {
    const fs::path folder = root_ / prefix;
    if (depth > kMaxDepth)
      throw InputError(Concat(folder.native(), " is deeper than the limit of ",
                              kMaxDepth, " folders; move the images up"));
    // This also ends loops of links.
    if (struct stat status = {};
        stat(folder.c_str(), &status) == 0 &&
        !seen_.emplace(status.st_dev, status.st_ino).second)
      return;
    std::error_code error;
    std::vector<std::pair<bool, std::string>> folders;  // Links last.
    fs::directory_iterator entries(folder, error);
    if (error)
      found_.unreadable.push_back(
          Concat(folder.native(), " (", error.message(), ")"));
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') ||
          IsOneOf(name, {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}))
        continue;
      if (entry.is_directory(error)) {
        folders.emplace_back(entry.is_symlink(error), prefix + name + "/");
      } else if (!entry.is_other(error)) {
        AddFile(prefix + name, depth);
      }
    }
    std::ranges::sort(folders);
    for (const auto& [is_link, path] : folders) {
      found_.folders.push_back(path);
      Walk(path, depth + 1);
    }
  }

 private:
  void AddFile(std::string path, size_t depth) {
    if (IsImageName(path)) {
      found_.images.push_back(std::move(path));
    } else if (IsTableName(path)) {
      if (depth <= kMaxDepthOfTable) found_.tables.push_back(std::move(path));
    } else if (!ArchiveEnding(path).empty()) {
      found_.archives.push_back(std::move(path));
    } else if (const std::string_view ending = EndingOf(
                   path, {".heic", ".heif", ".avif", ".gif", ".tif", ".tiff",
                          ".jxl", ".ppm", ".pgm", ".dng", ".cr2", ".nef"});
               !ending.empty()) {
      ++found_.unsupported[std::string(ending)];
    }
    if (found_.images.size() > kMaxImages)
      throw InputError(Concat(root_.native(), " holds more than the limit of ",
                              kMaxImages, " images; train on a part"));
  }

  const fs::path root_;
  FolderListing& found_;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

FolderListing FolderListing::Of(const fs::path& folder) {
  FolderListing found;
  Walker(folder, found).Walk("", 0);
  for (auto* paths : {&found.images, &found.tables, &found.archives})
    std::ranges::sort(*paths);
  return found;
}

bool IsImageName(std::string_view name) {
  return !EndingOf(name,
                   {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp"})
              .empty();
}

std::string_view ArchiveEnding(std::string_view name) {
  return EndingOf(name, {".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2",
                         ".tar.xz", ".tar.zst", ".7z"});
}

bool IsPacked(const fs::path& data) {
  if (std::error_code error; fs::is_regular_file(data, error))
    return !ArchiveEnding(data.native()).empty();
  return !std::ranges::all_of(PackedFiles(data), IsTableName) &&
         FolderListing::Of(data).images.empty();
}

std::vector<std::string> PackedFiles(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') &&
        (IsTableName(name) || !ArchiveEnding(name).empty()) &&
        entry.is_regular_file(error))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace muster::trainer
