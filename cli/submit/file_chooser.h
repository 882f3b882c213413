#ifndef MUSTER_CLI_SUBMIT_FILE_CHOOSER_H_
#define MUSTER_CLI_SUBMIT_FILE_CHOOSER_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/submit/git.h"
#include "common/base/file.h"
#include "common/files/ignore_rules.h"
#include "common/files/local_tree.h"

namespace muster::cli {

// Walks the folders that are to travel, and decides on each thing in them.
// Paths are those of the selection.
class FileChooser {
 public:
  struct Options {
    // Without this, only credentials are left out, and git is not asked.
    bool is_code = true;
    // The names of the ignore files that outrank git's.
    std::vector<std::string> ignore_files = {".musterignore"};
    std::set<std::string> left_out_paths;
    std::set<std::string> left_out_sources;  // Absolute.
  };

  struct Size {
    void Add(const LocalFile& file) {
      bytes += file.size_bytes;
      ++files;
    }
    // 1 at the nearer part of the limit.
    double LoadOf(Size limit) const;

    int64_t bytes = 0;
    int64_t files = 0;
  };

  struct Link {
    LocalFile file;
    bool is_tracked = false;
  };

  // What one folder has.
  struct Choice {
    std::vector<LocalFile> files;  // Incomplete if they are past the limit.
    std::vector<Link> links;       // Apart from `files`.
    Size size;
    std::map<std::string, Size> sizes_of_parts;  // By the names at its top.
    std::optional<GitView> git;                  // Without the lists of files.
    // What was left out.
    std::vector<std::string> ignored_folders;  // At its top.
    std::vector<std::string> credentials;
    std::vector<std::string> tokens;
    std::vector<std::string> special_files;
    bool has_outputs = false;
    bool lacks_git = false;
  };

  // `top` is the absolute folder that the paths start from.
  FileChooser(Path top, Options options);

  // Chooses from `folder`, which goes to the path `place`, or is the top if
  // that is empty. It stops soon after it has passed the limit.
  absl::StatusOr<Choice> Choose(const Path& folder, const std::string& place,
                                Size limit);

  // Whether a link may give way to its target, which has the link's path.
  bool MayFollow(const Link& link, const LocalFile& target) const;

 private:
  // What git says of the paths that begin with `prefix`.
  struct Repository {
    GitView view;
    std::string prefix;
  };
  struct Folder {
    LocalFile self;  // The path of the top is empty.
    std::shared_ptr<const Repository> repository;  // Null: git has no say.
    bool holds_credentials = false;
    bool is_taken_back = false;  // It, or a folder above it.
  };

  absl::Status Ask(Folder& folder, Choice& choice);
  // These two read ignore files.
  absl::Status ReadAbove(const Path& folder, const Path& from, bool gits_too);
  absl::Status ReadWithin(const LocalFile& folder,
                          std::span<const std::string> names);
  // Adds a file to the choice, or a folder to `pending`, unless it is left out.
  void Consider(LocalFile file, const Folder& parent, Choice& choice,
                std::deque<Folder>& pending) const;
  // Whether the ignore files that outrank git's leave it out, if they name it.
  std::optional<bool> MatchOwnRules(const LocalFile& file) const;

  const Path top_;
  const Options options_;
  // Both go by absolute paths. The second is for where git has no say.
  IgnoreRules own_rules_;
  IgnoreRules git_rules_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_FILE_CHOOSER_H_
