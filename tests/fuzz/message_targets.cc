#include <tuple>

#include "absl/log/check.h"
#include "agent/mlflow/tracking.h"
#include "agent/saves/file_kinds.h"
#include "agent/supervisor/exec_protocol.h"
#include "common/base/log_times.h"
#include "common/events/event.h"
#include "common/events/param_json.h"
#include "common/files/digest.h"
#include "common/files/hash_cache.h"
#include "common/files/manifest.h"
#include "common/jobs/job_spec.h"
#include "google/protobuf/util/json_util.h"
#include "nlohmann/json.hpp"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/sessions.h"
#include "scheduler/diagnosis/straggler.h"
#include "scheduler/metrics/event_blocks.h"
#include "scheduler/web/frames.h"
#include "tests/fuzz/targets.h"

namespace muster::fuzz {
namespace {

void CallMlflow(std::string_view input) {
  const auto [call, body] = Halves(input);
  const nlohmann::json arguments =
      nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (!arguments.is_object()) return;
  const agent::TrackedTask task = {agent::TaskDirectory(Absolute("."))};
  Saved(task.directory.Events(), "");
  const agent::MlflowRecords records(task);
  // Several calls, so that a search has a run to look at.
  agent::Track(records, "POST", "runs/create", nlohmann::json::object())
      .IgnoreError();
  for (const char* method : {"GET", "POST", "PATCH"}) {
    try {
      agent::Track(records, method, call, arguments).IgnoreError();
    } catch (const nlohmann::json::exception&) {
      continue;  // The server answers these as malformed arguments.
    }
  }
  CHECK_OK(RemoveTree(task.directory.Control()));
}

void ReadFrames(std::string_view input) {
  scheduler::FrameReader reader;
  std::string again;
  const auto take = [&](std::string_view message) {
    scheduler::AppendFrame(scheduler::kMessageFrame, message, again);
    return absl::OkStatus();
  };
  if (reader.Add(input.substr(0, input.size() / 2), take).ok() &&
      reader.Add(input.substr(input.size() / 2), take).ok() &&
      reader.End().ok())
    CHECK(again == input);
}

}  // namespace

// What a job can send: its events, its files, and MLflow's calls.
void FuzzEvents(std::string_view input) {
  if (const absl::StatusOr<Event> event = ParseEvent(input); event.ok()) {
    for (const auto& [name, json] : event->params)
      std::ignore = ParamAsText(json);
  }
  std::ignore = ParamAsJson(input);
  const absl::StatusOr<LocalFile> written =
      Inspect(Saved("written", input), "");
  for (const char* name : {"work/a.safetensors", "work/a.pt"}) {
    LocalFile file = *written;
    file.path = name;
    std::ignore = agent::ProbeFile(file);
  }
  CHECK_OK(scheduler::ForEachBlock(
      Saved("log", input), /*complete=*/true,
      [](scheduler::EventBlock&) { return absl::OkStatus(); }));
  CallMlflow(input);
}

// What a client can send, and what Muster reads back from its own files.
void FuzzMessages(std::string_view input) {
  if (const absl::StatusOr<v1::Manifest> manifest = ParseManifest(input);
      manifest.ok()) {
    CHECK_GE(BytesIn(*manifest), 0);
    for (const v1::FileEntry& entry : manifest->entries()) {
      const Path path = Path(entry.path()).lexically_normal();
      CHECK(path.is_relative() && *path.begin() != "..");
    }
  }
  if (v1::JobSpec spec; spec.ParseFromString(input))
    CompleteJobSpec(spec).IgnoreError();
  ReadFrames(input);
  if (const auto browser = scheduler::BrowserCredential::FromToken(input))
    CHECK(!browser->AcceptsTicket(browser->key, absl::UnixEpoch()));
  std::ignore = agent::ParseExecResult(input);
  const Path file = Saved(DigestOf("folder").substr(0, 32), input);
  std::ignore = HashCache(file.parent_path(), "folder").Find({});
  CHECK_OK(scheduler::AuditLog(file).Read(INT64_MAX, 10).status());
}

void FuzzStacks(std::string_view input) {
  Saved("log.times", input);
  CHECK_GT(SecondOf(Absolute("log"), 100).end, 100);
  scheduler::JobStacks stacks;
  if (!google::protobuf::util::JsonStringToMessage(
           input, &stacks.captures.emplace_back())
           .ok())
    return;
  scheduler::GroupStacks(stacks);
  scheduler::FindStraggler(stacks);
}

}  // namespace muster::fuzz
