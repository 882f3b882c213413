// Makes a folder once for all of a node's tasks, with other people's programs.

#ifndef MUSTER_AGENT_ENVIRONMENTS_BUILD_H_
#define MUSTER_AGENT_ENVIRONMENTS_BUILD_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/cache/environment_list.h"
#include "common/base/file.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The task on whose behalf something is built.
struct BuildWatcher {
  std::function<bool()> interrupted;
  // Hears of the progress, a bounded number of times.
  std::function<void(std::string_view)> note;
  // Offers what this node has made of the text `wanted`, and returns what the
  // job is to run with. An empty offer only asks, and may get an empty answer.
  std::function<absl::StatusOr<std::string>(std::string_view wanted,
                                            std::string_view offer)>
      pin;
  // Keeps the environment in this folder from being evicted.
  std::function<void(const Path& folder)> hold;
  // Takes the first turn at filling a folder, which has the subfolder
  // `scratch`. Returns its receipt, or nothing if the task must build it.
  std::function<absl::StatusOr<std::optional<std::string>>(
      const Path& folder, std::string_view doing)>
      fetch;
  // Hears whether that build has completed the folder.
  std::function<void(const Path& folder, bool is_complete)> on_built;
};

// The environment of a program that fetches for a job: these NAME=value
// entries, and the agent's proxies and certificates.
std::vector<std::string> InstallersVariables(
    std::vector<std::string> variables);

// One task's turn at a folder. It belongs to that task's thread.
//
// The folder is filled where it stays, since a conda environment cannot be
// moved. It counts once its receipt is there. Whatever lies in it without one
// was left by a build that was cut short, and the next build clears it away.
class Build {
 public:
  // `doing` reads like "pulling the image python:3.12".
  Build(Path folder, std::string doing, BuildWatcher watcher);

  // Calls `fill`, unless the folder is complete, or another task or node
  // completes it meanwhile. Returns the receipt, which is what `fill` returned
  // then. CANCELLED if the task was interrupted.
  absl::StatusOr<std::string> Once(
      absl::FunctionRef<absl::StatusOr<std::string>()> fill);

  // For `fill`: runs a program, with the agent's variables and
  // these NAME=value entries. If it fails, the status is INVALID_ARGUMENT and
  // holds the end of its log.
  absl::Status Run(const std::vector<std::string>& command,
                   std::vector<std::string> variables);

  // Where those run from now on, instead of Scratch().
  void RunIn(Path directory) { directory_ = std::move(directory); }

  const Path& folder() const { return folder_; }
  // Lasts as long as `fill` runs.
  Path Scratch() const { return folder_ / "scratch"; }

 private:
  absl::StatusOr<UniqueFd> AwaitTurn() const;
  absl::StatusOr<std::string> Fill(
      absl::FunctionRef<absl::StatusOr<std::string>()> fill);
  absl::Status Complete(std::string_view receipt) const;
  // Kills what still writes to the folder, and removes it.
  absl::Status Clear() const;
  void NoteProgressIfDue();

  Path Log() const { return folder_ / "log"; }
  Path Receipt() const { return folder_ / kEnvironmentReceipt; }
  // In the environment of every program that works on the folder.
  std::string Marker() const { return "MUSTER_BUILD_DIR=" + folder_.native(); }

  const Path folder_;
  const std::string doing_;
  const BuildWatcher watcher_;
  Path directory_ = Scratch();
  absl::Time start_;
  int progress_notes_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_BUILD_H_
