#include "agent/tasks/source_map.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/account.h"
#include "common/files/manifest.h"

namespace muster::agent {

using std::filesystem::file_type;

std::optional<Path> SourceMap::TwinOf(const std::string& path,
                                      file_type type) const {
  const std::string* folder = nullptr;
  for (const auto& [source, place] : assignment_.spec().source_folders()) {
    if (IsWithin(path, source) && (folder == nullptr || source > *folder))
      folder = &source;
  }
  if (folder == nullptr) return std::nullopt;
  const Path place = (assignment_.spec().source_folders().at(*folder) /
                      Path(path).lexically_relative(*folder))
                         .lexically_normal();
  const ActingAs owner(directory_.owner());
  const Path staged = directory_.Work() / place;
  // A copy of a virtual environment does not work as one.
  const Path programs =
      type == file_type::directory ? staged : staged.parent_path();
  if (std::error_code error;
      std::filesystem::symlink_status(staged, error).type() != type ||
      Exists(programs / "../pyvenv.cfg") || Exists(programs / "../conda-meta"))
    return std::nullopt;
  return seen_work_ / place;
}

void SourceMap::Redirect(std::vector<std::string>& command,
                         std::map<std::string, std::string>& variables) const {
  if (assignment_.spec().source_folders().empty()) return;
  // Any other word may name where results are to go.
  for (std::string& word : command) {
    if (&word == command.data() || word.ends_with(".py") ||
        word.ends_with(".sh") || word.ends_with(".R"))
      word = TwinOf(word, file_type::regular).value_or(word);
  }
  std::vector<std::string> search_path;
  for (const std::string_view folder : absl::StrSplit(variables["PATH"], ':')) {
    if (const auto twin = TwinOf(std::string(folder), file_type::directory))
      search_path.push_back(*twin);
    search_path.emplace_back(folder);
  }
  variables["PATH"] = absl::StrJoin(search_path, ":");
  for (const auto& [source, place] : assignment_.spec().source_folders())
    AddSourceFolder(source, place == "." ? seen_work_ : seen_work_ / place,
                    variables);
}

void AddSourceFolder(const Path& folder, const Path& place,
                     std::map<std::string, std::string>& variables) {
  std::string& lines = variables["MUSTER_SOURCES"];
  absl::StrAppend(&lines, lines.empty() ? "" : "\n", folder.native(), "\t",
                  place.native());
}

}  // namespace muster::agent
