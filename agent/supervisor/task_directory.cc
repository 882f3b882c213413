#include "agent/supervisor/task_directory.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch::Process, rank,
                                                environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch, command, directory,
                                                environment, processes,
                                                grace_ms, log_limit_bytes,
                                                time_limit_ms, hang_timeout_ms,
                                                memory_limit_bytes, cgroup,
                                                mark, notes)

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
               {"notes", progress.notes}};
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
        Progress progress = {.exited = json.at("exited"),
                             .completed = json.value("completed", false),
                             .notes = json.at("notes")};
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
