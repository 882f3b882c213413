#ifndef MUSTER_AGENT_TASKS_SOURCE_MAP_H_
#define MUSTER_AGENT_TASKS_SOURCE_MAP_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/file.h"

namespace muster::agent {

// Keeps a job from running the submitter's live folder where a node can see it.
// python/_muster_sources.py does the same for Python's imports.
class SourceMap {
 public:
  // `seen_work` is the snapshot's folder as the job sees it. The other two must
  // outlive this.
  SourceMap(const wire::Assignment& assignment, const TaskDirectory& directory,
            Path seen_work)
      : assignment_(assignment),
        directory_(directory),
        seen_work_(std::move(seen_work)) {}

  // Has the program, its scripts and PATH name the snapshot's files.
  void Redirect(std::vector<std::string>& command,
                std::map<std::string, std::string>& variables) const;

 private:
  // Its twin in the snapshot, if that is there and of this type.
  std::optional<Path> TwinOf(const std::string& path,
                             std::filesystem::file_type type) const;

  const wire::Assignment& assignment_;
  const TaskDirectory& directory_;
  const Path seen_work_;
};

// Has the job's Python import from `place` what it would find in `folder`.
void AddSourceFolder(const Path& folder, const Path& place,
                     std::map<std::string, std::string>& variables);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_SOURCE_MAP_H_
