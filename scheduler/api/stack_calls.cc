#include "scheduler/api/stack_calls.h"

#include <map>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/capped_log.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "google/protobuf/util/json_util.h"
#include "scheduler/api/job_calls.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kStacksTimeout = absl::Seconds(8);
constexpr absl::Duration kStacksLookPause = absl::Milliseconds(40);
constexpr int64_t kStacksSearchedBytes = 16 * kMiB;

using CapturesByTask = std::map<int, StackCapture>;

// The newest in the log's last `bytes` that is wanted.
std::optional<StackCapture> FindCapture(
    const Path& log, int64_t bytes,
    absl::FunctionRef<bool(const StackCapture&)> is_wanted) {
  const std::string text =
      LogStore::LastBytes(log, std::min(bytes, kStacksSearchedBytes))
          .value_or("");
  std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  lines.pop_back();  // It is yet to end.
  for (const std::string_view line : std::views::reverse(lines)) {
    if (StackCapture capture;
        google::protobuf::util::JsonStringToMessage(
            line, &capture, {.ignore_unknown_fields = true})
            .ok() &&
        is_wanted(capture))
      return capture;
  }
  return std::nullopt;
}

JobStacks JoinCaptures(const Job& job, const Attempt& attempt,
                       CapturesByTask captures) {
  JobStacks stacks;
  if (captures.empty()) return stacks;
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    const auto capture = captures.find(rank);
    std::set<int> gone;
    if (job.spec->demand.IsRanked() &&
        (capture != captures.end() || task.status.completed)) {
      for (int i = 0; i < task.allocation.processes; ++i)
        gone.insert(task.first_rank + i);
    }
    if (capture != captures.end()) {
      for (const auto& process : capture->second.processes())
        gone.erase(process.rank());
      stacks.captures.push_back(std::move(capture->second));
    } else if (!task.status.completed) {
      stacks.silent_nodes.push_back(task.allocation.node);
    }
    stacks.exited_ranks.insert(stacks.exited_ranks.end(), gone.begin(),
                               gone.end());
  }
  return stacks;
}

}  // namespace

absl::StatusOr<JobStacks> TakeStacks(const LogStore& logs, Engine& engine,
                                     ConnectedAgents& agents, const Job& job,
                                     bool watch) {
  const Attempt& attempt = *job.LiveAttempt();
  std::map<int, StreamId> streams;
  RETURN_IF_ERROR(engine.Inspect([&](const Cluster& cluster) {
    for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
      const Task& task = attempt.tasks[rank];
      const auto node = cluster.state().nodes.find(task.allocation.node);
      if (task.HoldsResources() && node != cluster.state().nodes.end() &&
          node->second.IsOnline())
        streams[rank] = *node->second.stream_id;
    }
    return absl::OkStatus();
  }));
  std::map<int, int64_t> awaited;  // With where each one's log ended before.
  for (const auto& [rank, stream] : streams) {
    const TaskId task = {job.id, attempt.number, rank};
    awaited[rank] = CappedLogEnd(logs.StacksLog(task));
    agents.AskForStacks(stream, task, watch);
  }
  CapturesByTask captures;
  for (const absl::Time deadline = SteadyNow() + kStacksTimeout;
       !awaited.empty() && SteadyNow() < deadline;) {
    absl::SleepFor(kStacksLookPause);
    std::erase_if(awaited, [&](const auto& entry) {
      const auto& [rank, start] = entry;
      const Path log = logs.StacksLog({job.id, attempt.number, rank});
      std::optional<StackCapture> capture = FindCapture(
          log, CappedLogEnd(log) - start,
          [&](const StackCapture& one) { return one.watched() || !watch; });
      if (capture) captures[rank] = *std::move(capture);
      return captures.contains(rank);
    });
    // A task that is stopped takes none.
    RETURN_IF_ERROR(engine.Inspect([&](const Cluster& cluster) {
      const auto running = cluster.state().running.find(job.id);
      if (running == cluster.state().running.end() ||
          running->second.attempt().number != attempt.number ||
          cluster.state().stopping.contains(job.id))
        awaited.clear();
      return absl::OkStatus();
    }));
  }
  return JoinCaptures(job, attempt, std::move(captures));
}

JobStacks KeptStacks(const LogStore& logs, const Job& job,
                     const Attempt& attempt, absl::Time since) {
  // The cause is worth telling without them.
  logs.Restore(job.id, LogKind::kMetrics).IgnoreError();
  CapturesByTask captures;
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    if (std::optional<StackCapture> capture = FindCapture(
            logs.StacksLog({job.id, attempt.number, rank}), INT64_MAX,
            [](const StackCapture& one) {
              return one.occasion() != StackCapture::OCCASION_UNSPECIFIED;
            });
        capture && FromMessage(capture->time()) >= since)
      captures[rank] = *std::move(capture);
  }
  return JoinCaptures(job, attempt, std::move(captures));
}

absl::StatusOr<v1::GetStacksResponse> GetStacks(
    const JobStorage& storage, Engine& engine, ConnectedAgents& agents,
    const v1::GetStacksRequest& request) {
  ASSIGN_OR_RETURN(const Job job,
                   RequireSingleJob(storage.store, request.id()));
  const bool runs = job.State() == JobState::kRunning;
  JobStacks stacks;
  auto attempt = job.attempts.rbegin();
  if (runs) {
    ASSIGN_OR_RETURN(stacks, TakeStacks(storage.logs, engine, agents, job,
                                        /*watch=*/false));
  }
  for (; !runs && attempt != job.attempts.rend(); ++attempt) {
    stacks = KeptStacks(storage.logs, job, *attempt);
    if (!stacks.captures.empty()) break;
  }
  if (stacks.captures.empty())
    return absl::FailedPreconditionError(
        absl::StrCat("job ", request.id(),
                     runs ? " sent no stacks"
                          : " does not run, and no stacks of it were "
                            "taken at a stall or a limit",
                     "; `muster why ", request.id(), "` says how it is"));
  v1::GetStacksResponse response = GroupStacks(stacks);
  response.set_attempt(attempt->number);
  *response.mutable_time() = stacks.captures.front().time();
  return response;
}

}  // namespace muster::scheduler
