// The patterns of .gitignore and .musterignore, with git's meaning.

#ifndef MUSTER_COMMON_FILES_IGNORE_RULES_H_
#define MUSTER_COMMON_FILES_IGNORE_RULES_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

class IgnoreRules {
 public:
  // Adds the lines of an ignore file in `folder`, which is "" for the top. They
  // outrank those added to that folder before, and those of the folders above.
  void Add(const std::string& folder, std::string_view text);

  // Judges the path itself. As in git, what lies in an ignored folder cannot be
  // taken back, so the caller should not look there.
  bool Ignores(std::string_view path, bool is_directory) const {
    return Match(path, is_directory).value_or(false);
  }
  // The same, but nothing if no pattern names the path.
  std::optional<bool> Match(std::string_view path, bool is_directory) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;  // Globs for one name each, or "**".
    bool negated = false;
    bool directories_only = false;
  };

  std::map<std::string, std::vector<Pattern>, std::less<>> patterns_by_folder_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_IGNORE_RULES_H_
