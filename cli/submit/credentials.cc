#include "cli/submit/credentials.h"

#include <algorithm>
#include <span>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/file.h"
#include "common/base/scheduler_files.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

// One line of the list.
class PathEnding {
 public:
  explicit PathEnding(std::string_view line) {
    const size_t name_at = line.rfind('/') + 1;
    if (name_at > 0) folders_ = absl::StrCat("/", line.substr(0, name_at));
    const std::string_view name = line.substr(name_at);
    has_star_ = absl::StrContains(name, '*');
    head_ = name.substr(0, name.find('*'));
    if (has_star_) tail_ = name.substr(head_.size() + 1);
  }

  bool Matches(std::string_view folder, std::string_view name) const {
    return (has_star_ ? name.size() >= head_.size() + tail_.size()
                      : name.size() == head_.size()) &&
           name.starts_with(head_) && name.ends_with(tail_) &&
           absl::EndsWithIgnoreCase(folder, folders_);
  }

 private:
  std::string folders_;
  std::string head_;
  std::string tail_;
  bool has_star_ = false;
};

struct CredentialList {
  std::vector<PathEnding> files;
  std::vector<PathEnding> folders;
  std::vector<PathEnding> exceptions;
};

const CredentialList& TheList() {
  static const absl::NoDestructor kList([] {
    CredentialList list;
    for (std::string_view line :
         absl::StrSplit(&kCredentialFiles[0], '\n', absl::SkipEmpty())) {
      if (line.starts_with('#')) continue;
      if (absl::ConsumePrefix(&line, "!")) {
        list.exceptions.emplace_back(line);
      } else if (absl::ConsumeSuffix(&line, "/")) {
        list.folders.emplace_back(line);
      } else {
        list.files.emplace_back(line);
      }
    }
    return list;
  }());
  return *kList;
}

bool IsListed(std::span<const PathEnding> endings, std::string_view path) {
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  const std::string name = absl::AsciiStrToLower(path.substr(folder.size()));
  return std::ranges::any_of(endings, [&](const PathEnding& ending) {
    return ending.Matches(folder, name);
  });
}

}  // namespace

bool IsCredentialFile(const LocalFile& file) {
  return IsListed(TheList().files, file.source) &&
         !IsListed(TheList().exceptions, file.source);
}

bool IsCredentialFolder(const LocalFile& folder) {
  return IsListed(TheList().folders, folder.source);
}

bool IsTokenFile(const LocalFile& file) {
  const std::string_view source = file.source;
  if (source.ends_with("/admin.token") || source.ends_with("/agent.token"))
    return true;
  if (!source.ends_with(".json") ||
      !(source.ends_with("/client.json") ||
        source.substr(0, source.rfind('/')).ends_with("/clusters")))
    return false;
  const std::string text = ReadFile(source, 64 * kKiB).value_or("");
  return absl::StrContains(text, R"("address")") &&
         absl::StrContains(text, R"("token")");
}

bool IsDaemonsFolder(std::span<const std::string> names) {
  const auto has = [&](const char* name) {
    return std::ranges::binary_search(names, name);
  };
  return has("muster.db") || has(kBackupAccessFile) ||
         (has("agent-id") && has("cluster-id"));
}

}  // namespace muster::cli
