#include "common/files/entries.h"

#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/files/manifest.h"

namespace muster {
namespace {

auto Below(const Entries& entries, std::string_view path) {
  // '0' is the character after '/'.
  return std::ranges::subrange(entries.lower_bound(absl::StrCat(path, "/")),
                               entries.lower_bound(absl::StrCat(path, "0")));
}

// The file or link that the path leads through, or the end.
Entries::const_iterator Obstacle(const Entries& entries,
                                 std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const auto folder = entries.find(path.substr(0, slash));
    if (folder != entries.end() &&
        folder->second.kind() != v1::FILE_KIND_DIRECTORY)
      return folder;
  }
  return entries.end();
}

}  // namespace

Entries ToEntries(const v1::Manifest& manifest) {
  Entries entries;
  for (const v1::FileEntry& entry : manifest.entries())
    entries.emplace_hint(entries.end(), entry.path(), entry);
  return entries;
}

v1::Manifest ToManifest(const Entries& entries) {
  v1::Manifest manifest;
  manifest.set_format_version(kManifestFormatVersion);
  for (const auto& [path, entry] : entries) *manifest.add_entries() = entry;
  return manifest;
}

bool Agrees(const Entries& entries, const v1::FileEntry& entry) {
  if (Obstacle(entries, entry.path()) != entries.end() ||
      (entry.kind() != v1::FILE_KIND_DIRECTORY &&
       !Below(entries, entry.path()).empty()))
    return false;
  const auto same = entries.find(entry.path());
  return same == entries.end() ||
         (same->second.kind() == entry.kind() &&
          same->second.digest() == entry.digest() &&
          same->second.link_target() == entry.link_target());
}

void Overwrite(Entries& entries, v1::FileEntry entry) {
  const std::string path = entry.path();
  if (const auto obstacle = Obstacle(entries, path); obstacle != entries.end())
    entries.erase(obstacle);
  if (entry.kind() != v1::FILE_KIND_DIRECTORY) EraseWithin(entries, path);
  entries[path] = std::move(entry);
}

void EraseWithin(Entries& entries, std::string_view path) {
  const auto below = Below(entries, path);
  entries.erase(below.begin(), below.end());
  entries.erase(std::string(path));
}

Entries Within(const Entries& entries, std::string_view path) {
  const auto below = Below(entries, path);
  Entries within(below.begin(), below.end());
  if (const auto own = entries.find(path); own != entries.end())
    within.insert(*own);
  return within;
}

std::string WithoutNumbers(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (!absl::ascii_isdigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

}  // namespace muster
