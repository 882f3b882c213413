// What a folder of training data holds, going by names alone.
#ifndef MUSTER_TRAINER_DATA_FOLDER_LISTING_H_
#define MUSTER_TRAINER_DATA_FOLDER_LISTING_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace muster::trainer {

// Paths are within the folder, and in order.
struct FolderListing {
  // Follows links, but to no folder twice. Throws InputError past a limit.
  static FolderListing Of(const std::filesystem::path& folder);

  std::vector<std::string> images;
  std::vector<std::string> tables;  // Near the top alone.
  std::vector<std::string> archives;
  std::vector<std::string> folders;  // Each ends in a slash. Not in order.
  std::map<std::string, int64_t> unsupported;  // Images, by extension.
  std::vector<std::string> unreadable;
};

// These two go by the end of the name, in any letter case.
bool IsImageName(std::string_view name);
// `.zip`, `.tar.gz` and the like, or empty if it names no archive.
std::string_view ArchiveEnding(std::string_view name);

// Whether `data` is an archive, or a folder that has archives at its top and no
// images.
bool IsPacked(const std::filesystem::path& data);

// The archives and the tables at the top of such a folder, by name.
std::vector<std::string> PackedFiles(const std::filesystem::path& folder);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_FOLDER_LISTING_H_
