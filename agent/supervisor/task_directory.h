// A task's directory: all that an agent and the task's supervisor share, and
// all that a new agent needs to adopt the task.

#ifndef MUSTER_AGENT_SUPERVISOR_TASK_DIRECTORY_H_
#define MUSTER_AGENT_SUPERVISOR_TASK_DIRECTORY_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/account.h"
#include "common/base/file.h"

namespace muster::agent {

// Of the layout, and of the files in it. A field that is missing reads as its
// default, so adding one needs no new version.
inline constexpr int kTaskFormatVersion = 1;

// What the supervisor is to start.
struct Launch {
  struct Process {
    int rank = 0;
    std::vector<std::string> environment;  // Beside the shared one.
    std::vector<int> cpus;                 // Where it runs. Empty for any.
  };

  std::vector<std::string> command;
  std::string directory;
  // Where the job finds the task's directory, if not at its own path.
  std::string seen_as;
  std::vector<std::string> environment;  // NAME=value.
  std::vector<Process> processes;
  // Goes before every command, to run it in an image or a conda environment.
  std::vector<std::string> wrapper;
  // Set for a container. Its runtime gets `wrapper_environment`, and passes on
  // the variables whose names have this before them.
  std::string variable_prefix;
  std::vector<std::string> wrapper_environment;
  // Of the image among the words of `wrapper`, or 0.
  int image_place = 0;
  int64_t grace_ms = 0;
  int64_t log_limit_bytes = 0;
  // Each of these three is 0 where there is none.
  int64_t time_limit_ms = 0;
  int64_t hang_timeout_ms = 0;
  int64_t memory_limit_bytes = 0;
  // How long it may be silent while it has no rhythm. 0 is for ever.
  int64_t patience_ms = 0;
  // The longest silence that its job has come out of before.
  int64_t longest_silence_ms = 0;
  bool has_peers = false;  // On other nodes.
  // What the task has reserved.
  int64_t memory_share_bytes = 0;
  int64_t millicpus = 0;
  // The cgroup to make for its memory. Without one, usage is watched.
  std::string cgroup;
  // And the one, if any, for its share of the CPUs.
  std::string cpu_cgroup;
  std::string temporary_directory;
  bool own_shared_memory = false;
  int umask = -1;     // Negative for the agent's own.
  uint64_t mark = 0;  // See MarkDescendants.
  // Whom the processes run as. Without a name, the supervisor's own account.
  UnixAccount owner;
  // The node's cache, which is mounted read-only where that is allowed. An
  // owner's job sees nothing of it but `shared_trees`.
  std::string read_only;
  std::vector<std::string> shared_trees;
  // The cgroup to make, in which no GPU opens but those of these minor numbers.
  std::string fence_cgroup;
  std::vector<int> gpu_minors;
  // The one process starts when an exec request asks for it.
  bool interactive = false;
  // For the agent: what MLflow's calls must bear, and whether the task carries
  // on from a checkpoint.
  std::string token;
  bool resumed = false;

  // For the agent to pass on.
  std::string image_digest;
  std::vector<std::string> notes;
};

struct TaskFailure {
  enum class Kind : uint8_t {
    kExited = 1,
    kSignalled,
    kStartFailed,
    kLost,
    kOutputsLost,
    kTimeLimit,
    kOutOfMemory,
    kHung,
    kNodeFault
  };  // As in the agent protocol.

  Kind kind = Kind::kLost;
  std::optional<int> rank;
  int exit_code = 0;
  std::string message;
  absl::Time time;
};

// As in the agent protocol.
struct Silence {
  enum class Level : uint8_t { kUsual, kQuiet, kStalled, kHanging };

  int64_t revision = 0;
  Level level = Level::kUsual;
  int64_t since_ns = 0;
  int64_t longest_ms = 0;
};

// What the supervisor has seen so far.
struct Progress {
  enum class Exit : uint8_t {
    kClean,  // With 0, or asking to be resumed.
    kFailed,
    kTerminated,  // By SIGTERM or SIGINT.
    kKilled,
  };

  std::optional<TaskFailure> failure;  // The first.
  bool exited = false;     // No process is left, and the logs are whole.
  bool completed = false;  // Every rank exited with 0 before any was stopped.
  // These two are set at the exit.
  double cpu_seconds = 0;
  int64_t peak_memory_bytes = 0;
  std::vector<std::string> notes;
  Exit worst_exit = Exit::kKilled;  // Of its ranks.
  // When a rank first failed, or they were told to stop.
  absl::Time stop_time = absl::InfiniteFuture();
  bool handles_stop = false;  // One of its processes caught SIGTERM.
  Silence silence;
};

// One checkpoint's copy: a folder that is named by its sequence number.
struct FrozenCheckpoint {
  // It has the time of the event.
  Path NameFile() const { return root / "name"; }
  // Holds that name, and all below it.
  Path Files() const { return root / "files"; }

  Path root;
};

// How long after a reading of usage the next is due, at this age of the task.
std::chrono::seconds UsageInterval(std::chrono::steady_clock::duration age);

class TaskDirectory {
 public:
  explicit TaskDirectory(Path root) : root_(std::move(root)) {}

  static std::string NameOf(int64_t job, int attempt, int node_rank);

  const Path& root() const { return root_; }

  // On a team's cluster, the account that has the job's folders and the spool.
  // What touches those must act as it.
  const std::optional<UnixAccount>& owner() const { return owner_; }
  void set_owner(const UnixAccount& owner) {
    if (!owner.name.empty()) owner_ = owner;
  }

  // The job's.
  Path Work() const { return root_ / "work"; }
  Path Outputs() const { return Work() / "outputs"; }
  Path Inputs() const { return root_ / "inputs"; }
  // A link.
  Path Input(const std::string& name) const { return Inputs() / name; }
  Path Checkpoints() const { return root_ / "checkpoints"; }
  Path Events() const { return root_ / "events"; }
  // A socket on which the task asks its supervisor for further processes.
  Path StepSocket() const { return root_ / "steps"; }
  // What the task writes to its image.
  Path ImageChanges() const { return root_ / "image"; }

  // Muster's.
  Path Control() const { return root_ / "supervisor"; }
  Path Socket() const { return Control() / "socket"; }
  Path AssignmentFile() const { return Control() / "assignment"; }

  Path SaveRecord() const { return Control() / "saves"; }
  Path SpareRoom() const { return Control() / "spare"; }
  Path SupervisorLog() const { return Control() / "log"; }
  // Readings in the form of events, from the supervisor and from the agent.
  Path UsageLog() const { return Control() / "usage"; }
  Path StacksLog() const { return Control() / "stacks"; }
  Path MlflowRecords() const { return Control() / "mlflow"; }
  Path RankLog(int rank) const {
    return Control() / ("rank-" + std::to_string(rank));
  }

  // Muster's, for copies of the job's files.
  Path Spool() const { return root_ / "spool"; }
  // Copies of committed checkpoints. The supervisor puts them in the first, and
  // the agent moves them to the second, where the supervisor leaves them alone.
  Path FrozenCheckpoints() const { return Spool() / "frozen"; }
  Path ClaimedCheckpoints() const { return Spool() / "claimed"; }
  // Files as they were taken for a save.
  Path Pins() const { return Spool() / "pins"; }
  // A save's blobs, on their way into the job's folders or out of them.
  Path SavedBlobs() const { return Spool() / "blobs"; }

  absl::Status WriteLaunch(const Launch& launch) const;
  absl::StatusOr<Launch> ReadLaunch() const;
  absl::Status WriteProgress(const Progress& progress) const;
  // Nothing has happened yet if there is no file.
  absl::StatusOr<Progress> ReadProgress() const;

  // Succeeds only once, so a task never starts twice.
  absl::Status MarkStarted() const;
  bool HasStarted() const;
  // By the clock of its files. Infinite until then.
  absl::Time StartTime() const;

  // Appends readings, with the seconds since the start as their step.
  void RecordUsage(const std::map<std::string, double>& readings) const;

  // Nothing here is flushed as a rule, since the scheduler soon has it. This is
  // for an ending that must wait on this disk.
  void MakeDurable() const;
  // Whether the machine has restarted, and so may have lost what was not
  // flushed.
  bool MayBeTorn() const;

 private:
  Path root_;
  std::optional<UnixAccount> owner_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_TASK_DIRECTORY_H_
