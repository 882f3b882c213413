#include "agent/supervisor/task_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(UnixAccount, name, home, uid,
                                                gid, groups)
}  // namespace muster

namespace muster::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Silence, revision, level,
                                                since_ns, longest_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch::Process, rank,
                                                environment, cpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Launch, command, directory, seen_as, environment, processes, wrapper,
    variable_prefix, wrapper_environment, image_place, grace_ms,
    log_limit_bytes, time_limit_ms, hang_timeout_ms, patience_ms,
    longest_silence_ms, has_peers, memory_limit_bytes, memory_share_bytes,
    millicpus, cgroup, cpu_cgroup, temporary_directory, own_shared_memory,
    umask, mark, owner, read_only, shared_trees, fence_cgroup, gpu_minors,
    interactive, token, resumed, image_digest, notes)

namespace {

using Json = nlohmann::json;

// Changes whenever the machine starts.
std::string BootId() {
  return "boot " + ReadFile("/proc/sys/kernel/random/boot_id", kKiB)
                       .value_or("")
                       .substr(0, 36);
}

// The marker is a link whose text is that id, since a link appears whole. Empty
// if there is none.
std::string BootOfStart(const TaskDirectory& directory) {
  std::error_code error;
  return std::filesystem::read_symlink(directory.Control() / "started", error);
}

absl::Status Write(const Path& path, Json json) {
  json["version"] = kTaskFormatVersion;
  return ReplaceFile(path,
                     json.dump(-1, ' ', false, Json::error_handler_t::replace),
                     Durability::kSurvivesProcess);
}

template <typename Value, typename Convert>
absl::StatusOr<Value> Read(const Path& path, Convert convert) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 64 * kMiB));
  try {
    const Json json = Json::parse(text);
    if (json.at("version") <= kTaskFormatVersion) return convert(json);
    return absl::FailedPreconditionError(
        absl::StrCat(path.native(), " was written by a newer Muster"));
  } catch (const Json::exception& error) {
    return absl::DataLossError(
        absl::StrCat(path.native(), " is damaged: ", error.what()));
  }
}

}  // namespace

std::chrono::seconds UsageInterval(std::chrono::steady_clock::duration age) {
  return std::chrono::seconds(age < std::chrono::seconds(20) ? 1 : 10);
}

std::string TaskDirectory::NameOf(int64_t job, int attempt, int node_rank) {
  return absl::StrCat(job, ".", attempt, ".", node_rank);
}

absl::Status TaskDirectory::WriteLaunch(const Launch& launch) const {
  return Write(Control() / "launch.json", launch);
}

absl::StatusOr<Launch> TaskDirectory::ReadLaunch() const {
  return Read<Launch>(Control() / "launch.json",
                      [](const Json& json) { return json.get<Launch>(); });
}

absl::Status TaskDirectory::WriteProgress(const Progress& progress) const {
  Json json = {{"exited", progress.exited},
               {"completed", progress.completed},
               {"cpu_seconds", progress.cpu_seconds},
               {"peak_memory_bytes", progress.peak_memory_bytes},
               {"notes", progress.notes}};
  json["handles_stop"] = progress.handles_stop;
  json["silence"] = progress.silence;
  if (progress.exited) json["worst_exit"] = progress.worst_exit;
  if (progress.stop_time != absl::InfiniteFuture())
    json["stop_time_ns"] = absl::ToUnixNanos(progress.stop_time);
  if (const std::optional<TaskFailure>& failure = progress.failure) {
    json["failure"] = {{"kind", failure->kind},
                       {"exit_code", failure->exit_code},
                       {"message", failure->message},
                       {"time_ns", absl::ToUnixNanos(failure->time)}};
    if (failure->rank) json["failure"]["rank"] = *failure->rank;
  }
  return Write(Control() / "progress.json", json);
}

absl::StatusOr<Progress> TaskDirectory::ReadProgress() const {
  const absl::StatusOr<Progress> read =
      Read<Progress>(Control() / "progress.json", [](const Json& json) {
        Progress progress = {
            .exited = json.at("exited"),
            .completed = json.value("completed", false),
            .cpu_seconds = json.value("cpu_seconds", 0.0),
            .peak_memory_bytes = json.value("peak_memory_bytes", int64_t{0}),
            .notes = json.at("notes"),
            .worst_exit = json.value("worst_exit", Progress::Exit::kKilled),
            .handles_stop = json.value("handles_stop", false),
            .silence = json.value("silence", Silence())};
        if (json.contains("stop_time_ns"))
          progress.stop_time = absl::FromUnixNanos(json.at("stop_time_ns"));
        if (const auto failure = json.find("failure"); failure != json.end()) {
          progress.failure = {
              .kind = failure->at("kind"),
              .exit_code = failure->at("exit_code"),
              .message = failure->at("message"),
              .time = absl::FromUnixNanos(failure->at("time_ns"))};
          if (failure->contains("rank"))
            progress.failure->rank = failure->at("rank").get<int>();
        }
        return progress;
      });
  return absl::IsNotFound(read.status()) ? Progress() : read;
}

absl::Status TaskDirectory::MarkStarted() const {
  const Path marker = Control() / "started";
  return symlink(BootId().c_str(), marker.c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError("create", marker.native());
}

bool TaskDirectory::HasStarted() const { return !BootOfStart(*this).empty(); }

absl::Time TaskDirectory::StartTime() const {
  struct stat marker = {};
  return lstat((Control() / "started").c_str(), &marker) == 0
             ? absl::TimeFromTimespec(marker.st_mtim)
             : absl::InfiniteFuture();
}

void TaskDirectory::RecordUsage(
    const std::map<std::string, double>& readings) const {
  struct stat started = {};
  const absl::StatusOr<UniqueFd> log =
      Open(UsageLog(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
  if (!log.ok() || lstat((Control() / "started").c_str(), &started) != 0)
    return;
  const int64_t seconds = absl::ToInt64Seconds(
      absl::Now() - absl::TimeFromTimespec(started.st_mtim) +
      absl::Milliseconds(500));
  WriteAll(log->get(),
           Json({{"step", seconds}, {"metrics", readings}}).dump() + "\n",
           UsageLog())
      .IgnoreError();
}

void TaskDirectory::MakeDurable() const {
  const Path marker = Control() / "durable";
  if (Exists(marker) || MayBeTorn()) return;
  const absl::StatusOr<UniqueFd> folder = Open(root_, O_RDONLY);
  if (folder.ok() && syncfs(folder->get()) == 0)
    ReplaceFile(marker, "", Durability::kSurvivesPowerCut).IgnoreError();
}

bool TaskDirectory::MayBeTorn() const {
  return HasStarted() && BootOfStart(*this) != BootId() &&
         !Exists(Control() / "durable");
}

}  // namespace muster::agent
