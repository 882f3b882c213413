#include "common/files/ignore_rules.h"

#include <fnmatch.h>

#include <optional>
#include <ranges>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace muster {
namespace {

// Spaces at the end count only after a backslash.
std::string_view TrimLine(std::string_view line) {
  absl::ConsumeSuffix(&line, "\r");
  size_t end = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\\' && i + 1 < line.size()) ++i, end = i + 1;
    if (line[i] != ' ') end = i + 1;
  }
  return line.substr(0, end);
}

// "**" stands for any number of names. Going back only to the latest one is
// enough, and keeps the cost at parts times names.
bool Matches(std::span<const std::string> parts,
             std::span<const std::string> names) {
  if (parts.size() == 2 && parts.front() == "**")  // Most are of this form.
    return fnmatch(parts.back().c_str(), names.back().c_str(), 0) == 0;
  size_t part = 0;
  size_t part_after_stars = 0;
  size_t name_at_stars = 0;
  for (size_t name = 0; name < names.size();) {
    if (part < parts.size() && parts[part] == "**") {
      part_after_stars = ++part;
      name_at_stars = name;
    } else if (part < parts.size() &&
               fnmatch(parts[part].c_str(), names[name].c_str(), 0) == 0) {
      ++part;
      ++name;
    } else if (part_after_stars > 0) {
      part = part_after_stars;
      name = ++name_at_stars;
    } else {
      return false;
    }
  }
  return part == parts.size();
}

}  // namespace

void IgnoreRules::Add(const std::string& folder, std::string_view text) {
  text = WithoutByteOrderMark(text);
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = TrimLine(line);
    if (line.starts_with('#')) continue;
    Pattern pattern;
    pattern.negated = absl::ConsumePrefix(&line, "!");
    pattern.directories_only = absl::ConsumeSuffix(&line, "/");
    const bool anchored = absl::StrContains(line, '/');
    absl::ConsumePrefix(&line, "/");
    if (line.empty()) continue;
    pattern.parts = absl::StrSplit(line, '/');
    // At the end, "**" is all that is inside, and not the folder itself.
    if (pattern.parts.back() == "**") pattern.parts.emplace_back("*");
    if (!anchored) pattern.parts.insert(pattern.parts.begin(), "**");
    patterns_by_folder_[folder].push_back(std::move(pattern));
  }
}

std::optional<bool> IgnoreRules::Match(std::string_view path,
                                       bool is_directory) const {
  if (patterns_by_folder_.empty()) return std::nullopt;
  const std::vector<std::string> names = absl::StrSplit(path, '/');
  std::string_view folder = path;
  for (size_t below = 1; below <= names.size(); ++below) {
    folder = folder.substr(0, below == names.size() ? 0 : folder.rfind('/'));
    const auto patterns = patterns_by_folder_.find(folder);
    if (patterns == patterns_by_folder_.end()) continue;
    for (const Pattern& pattern : std::views::reverse(patterns->second)) {
      if ((is_directory || !pattern.directories_only) &&
          Matches(pattern.parts, std::span(names).last(below)))
        return !pattern.negated;
    }
  }
  return std::nullopt;
}

}  // namespace muster
