#ifndef MUSTER_AGENT_SAVES_SCANNER_H_
#define MUSTER_AGENT_SAVES_SCANNER_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agent/supervisor/task_directory.h"
#include "common/files/entries.h"
#include "common/files/ignore_rules.h"
#include "common/files/local_tree.h"

namespace muster::agent {

// Finds what a job has written in its two folders. It leaves out what the task
// was given, and what can be made again. Call it as the task's owner.
class Scanner {
 public:
  struct Scan {
    // The files and links that differ from the saved ones. One that was removed
    // has no mode.
    std::vector<LocalFile> changes;
    std::vector<LocalFile> folders;  // All that the job has made.
  };

  // `given` has the paths of a save, and the times that its files were given.
  Scanner(Path root, const Entries& given, const std::set<std::string>& inputs);

  Scan Look(const Entries& saved);

  // On what the last look had to leave out.
  std::vector<std::string> Notes() const;

 private:
  struct Given {
    muster::v1::FileKind kind = muster::v1::FILE_KIND_DIRECTORY;
    int64_t size_bytes = 0;
    int64_t modified_ns = 0;
  };

  bool IsAsGiven(const LocalFile& file) const;
  bool IsLeftOut(const LocalFile& file);
  LocalFile Removal(const std::string& path) const;

  const Path root_;
  absl::flat_hash_map<std::string, Given> given_;
  std::set<std::string> inputs_;
  IgnoreRules ignored_;
  std::map<std::string, std::vector<std::string>> left_out_;  // By cause.
  std::vector<absl::Status> errors_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_SCANNER_H_
