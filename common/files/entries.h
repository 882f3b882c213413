// A folder's entries while they are being put together.

#ifndef MUSTER_COMMON_FILES_ENTRIES_H_
#define MUSTER_COMMON_FILES_ENTRIES_H_

#include <map>
#include <string>
#include <string_view>

#include "muster/v1/file.pb.h"

namespace muster {

// A save has a job's two folders under these names.
inline constexpr char kSavedWork[] = "work";
inline constexpr char kSavedOutputs[] = "work/outputs";
inline constexpr char kSavedCheckpoints[] = "checkpoints";

using Entries = std::map<std::string, v1::FileEntry, std::less<>>;

Entries ToEntries(const v1::Manifest& manifest);
v1::Manifest ToManifest(const Entries& entries);

// Whether the entry can join the others: its path is new or means the same, and
// does not lead through a file or a link.
bool Agrees(const Entries& entries, const v1::FileEntry& entry);

// Adds the entry, in place of any that it does not agree with.
void Overwrite(Entries& entries, v1::FileEntry entry);

// These two cover `path` and all below it.
void EraseWithin(Entries& entries, std::string_view path);
Entries Within(const Entries& entries, std::string_view path);

// With `#` for each number, so that step-10 and step-200 are the same.
std::string WithoutNumbers(std::string_view path);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_ENTRIES_H_
