// A YAML or JSON file as a tree that remembers which values were read, so that
// the rest can be named to the user.

#ifndef MUSTER_CLI_IMPORT_FIELD_H_
#define MUSTER_CLI_IMPORT_FIELD_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"

namespace muster::cli {

struct Field {
  // A null is absent.
  enum class Kind : uint8_t { kAbsent, kText, kList, kMap };

  bool present() const { return kind != Kind::kAbsent; }
  bool is_text() const { return kind == Kind::kText; }

  // In any letter case. Absent if there is none.
  const Field& operator[](std::string_view name) const;

  // These count as reading it. What is no text gives "", and stays unread.
  const std::string& Text() const;
  absl::StatusOr<int> Whole(int min, int max, int if_absent) const;
  void MarkRead() const;

  // The keys of the largest parts of which nothing was read.
  std::vector<std::string> Unread() const;

  // "job.yml: resources.instance_count"
  std::string Place() const;
  template <typename... Parts>
  absl::Status Error(const Parts&... parts) const {
    return absl::InvalidArgumentError(absl::StrCat(Place(), ": ", parts...));
  }

  // Absolute, for a path that is relative to this field's file.
  Path Locate(std::string_view path) const;

  Kind kind = Kind::kAbsent;
  std::string file;
  std::string key;
  std::string keys;  // From the top, with dots.
  std::string scalar;
  std::vector<Field> items;  // Of a list or a map, in the file's order.
  mutable bool was_read = false;
};

// Size and nesting are bounded. Errors are INVALID_ARGUMENT.
absl::StatusOr<std::string> ReadDocumentText(const Path& path);
absl::StatusOr<Field> ParseDocument(const Path& path, const std::string& text);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_FIELD_H_
