#include "cli/submit/follow.h"

#include <csignal>
#include <cstdlib>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/job_text.h"
#include "cli/render/log_printer.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr size_t kTasksNamed = 4;

// Made beforehand, since a signal handler may do little more than write.
std::string_view farewell;

void ExplainInterruptions(int64_t id) {
  static const absl::NoDestructor<std::string> kText(
      absl::StrCat("\nJob ", id,
                   " goes on without you.\n  Follow it again:  muster logs -f ",
                   id, "\n  Cancel it:        muster cancel ", id, "\n"));
  farewell = *kText;
  std::signal(SIGINT, [](int number) {
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, farewell.data(), farewell.size());
    std::_Exit(kExitBySignal + number);
  });
}

absl::StatusOr<v1::Job> AwaitPlacement(const Client& client, int64_t id) {
  std::string last_reason;
  return client.Watch(id, absl::InfiniteFuture(), [&](const v1::Job& job) {
    if (job.state() != v1::JOB_STATE_QUEUED) return true;
    if (!job.reason().empty() &&
        std::exchange(last_reason, job.reason()) != job.reason())
      Note(absl::StrCat("Job ", id, " is queued: ", job.reason(), "."));
    return false;
  });
}

}  // namespace

absl::StatusOr<int> Follow(const Client& client, const v1::Job& submitted) {
  v1::Job job = submitted;
  ExplainInterruptions(job.id());
  if (job.state() == v1::JOB_STATE_QUEUED) {
    ASSIGN_OR_RETURN(job, AwaitPlacement(client, job.id()));
  }
  if (job.attempts().empty()) return ReportEnding(job);
  std::vector<std::string> tasks;
  for (const v1::Task& task : job.attempts().rbegin()->tasks())
    tasks.push_back(absl::StrCat("[", DescribeTask(task), "]"));
  Note(absl::StrCat("Job ", job.id(), " starts on ",
                    ListSome(tasks, kTasksNamed), "."));

  v1::StreamLogsRequest request;
  request.set_id(job.id());
  request.set_follow(true);
  request.set_prefer_whole_lines(true);
  LogPrinter printer(/*one_rank=*/false);
  const absl::Status printed = client.StreamLogs(
      request,
      [&](const v1::StreamLogsResponse& chunk) { return printer.Add(chunk); });
  if (IsReaderGone(printed))
    return kExitBySignal + SIGPIPE;  // Not 0, which would claim success.
  RETURN_IF_ERROR(printed);
  if (printer.IsWithinLine() && isatty(STDOUT_FILENO) != 0) Note("");
  ASSIGN_OR_RETURN(job, client.Watch(job.id(), absl::InfiniteFuture(),
                                     [](const v1::Job&) { return false; }));
  return ReportEnding(job);
}

int ReportEnding(const v1::Job& job) {
  if (!job.attempts().empty()) {
    for (const v1::Task& task : job.attempts().rbegin()->tasks()) {
      for (const std::string& note : task.notes())
        Note(absl::StrCat(task.node(), ": ", note));
    }
  }
  Note(DescribeEnding(job));
  return job.has_exit_code() ? job.exit_code() : kExitBySignal + SIGTERM;
}

}  // namespace muster::cli
