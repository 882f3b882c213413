#ifndef MUSTER_AGENT_TASKS_WORKSPACE_H_
#define MUSTER_AGENT_TASKS_WORKSPACE_H_

#include <ctime>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/cache/folder_cache.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/file.h"

namespace muster::agent {

// Staged files get this time, so that a look at a file tells whether the job
// has written to it.
timespec StagedTime(const wire::Assignment& assignment);

// Gives a snapshot's entries the times that they have on the node: their own,
// so that tools such as make decide as they would at home, but none after the
// job's submission.
void SetStagedTimes(const wire::Assignment& assignment, api::Manifest& code);

// What a task's directory gets before it starts. It keeps the cache from
// dropping the task's code, inputs and environments.
class Workspace {
 public:
  Workspace(const NodeContext& node, const wire::Assignment& assignment,
            const TaskDirectory& directory);

  // Makes the directory afresh, with the code and the inputs. It fills in the
  // digests of the inputs that name jobs.
  absl::Status Stage(wire::Assignment& assignment,
                     const Interrupted& interrupted);

  // What the user should hear of the staging.
  const std::vector<std::string>& notes() const { return notes_; }

  // Call it before looking at the environment in that folder.
  void HoldEnvironment(const Path& folder);
  // Has those count in the cache's budget, once they are complete.
  void CountEnvironments();

  void ReleaseCache() { leases_.clear(); }

 private:
  FolderCache::Need NeedOf(const std::string& what,
                           const Interrupted& interrupted);
  absl::Status StageCode(const wire::Assignment& assignment,
                         const Interrupted& interrupted);
  void NoteDanglingLinks(const api::Manifest& code);
  absl::Status StageInput(const std::string& name, api::Input& input,
                          const Interrupted& interrupted);

  const NodeContext& node_;
  const wire::TaskId task_;
  const TaskDirectory& directory_;
  std::list<FolderCache::Lease> leases_;
  std::set<Path> environments_;
  std::set<std::string> inputs_from_jobs_;
  std::vector<std::string> notes_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_WORKSPACE_H_
