#include "cli/submit/follow.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "cli/render/comparison.h"
#include "cli/render/console.h"
#include "cli/render/job_sheet.h"
#include "cli/render/job_text.h"
#include "cli/render/log_printer.h"
#include "cli/submit/submit.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/packages.h"

namespace muster::cli {
namespace {

constexpr size_t kTasksNamed = 4;

// Made beforehand, since a signal handler may do little more than write.
std::atomic<const std::string*> farewell;

void NoteWaiting(const v1::Job& job, std::string& last_reason) {
  if (!job.reason().empty() && !job.has_end_time() &&
      std::exchange(last_reason, job.reason()) != job.reason())
    Note(absl::StrCat("Job ", job.id(), " is queued: ", job.reason(), "."));
}

// Returns the job once it has this attempt, or has ended without it.
absl::StatusOr<v1::Job> AwaitAttempt(const Client& client, int64_t id,
                                     int number) {
  std::string last_reason;
  return client.Watch(id, absl::InfiniteFuture(), [&](const v1::Job& job) {
    if (job.attempts_size() >= number) return true;
    NoteWaiting(job, last_reason);
    return false;
  });
}

std::string DescribeStart(const v1::Attempt& attempt) {
  if (attempt.has_resumed_from())
    return ", from the checkpoint " + attempt.resumed_from().name();
  return attempt.has_restored() ? ", with its saved files" : "";
}

void AnnounceAttempt(const v1::Job& job, const v1::Attempt& attempt) {
  std::vector<std::string> tasks;
  for (const v1::Task& task : attempt.tasks())
    tasks.push_back(absl::StrCat("[", DescribeTask(task), "]"));
  Note(absl::StrCat("Job ", job.id(),
                    attempt.number() > 1 ? " starts again on " : " starts on ",
                    ListSome(tasks, kTasksNamed), DescribeStart(attempt), "."));
}

// Leaves out those that were shown while the attempt started.
void ReportNotes(const v1::Job& job, const v1::Attempt& attempt) {
  static auto& shown = *new std::set<std::string>();
  for (const v1::Task& task : attempt.tasks()) {
    for (const std::string& note : task.notes()) {
      const std::string line = absl::StrCat(task.node(), ": ", note);
      if (shown.insert(absl::StrCat(job.id(), ".", attempt.number(), " ", line))
              .second)
        Note(line);
    }
  }
}

// Shows how the pull of an image or the build of an environment goes, until the
// attempt's processes have started or it has ended.
absl::Status AwaitEnvironment(const Client& client, const v1::Job& job,
                              int number) {
  if (!BringsEnvironment(job.spec())) return absl::OkStatus();
  const auto has_started = [&](const v1::Job& latest) {
    if (latest.attempts_size() < number) return false;
    const v1::Attempt& attempt = latest.attempts(number - 1);
    ReportNotes(latest, attempt);
    return attempt.has_start_time() || attempt.has_end_time();
  };
  return client.Watch(job.id(), absl::InfiniteFuture(), has_started).status();
}

// From now on, Ctrl-C says that the job goes on, and which verb follows it
// again.
void ExplainInterruptions(int64_t id, std::string_view verb) {
  // Never freed, since the handler may be reading the one before.
  farewell = new std::string(absl::StrCat(
      "\nJob ", id, " goes on without you.\n  Follow it again:  muster ", verb,
      " ", id, "\n  Cancel it:        muster cancel ", id, "\n"));
  std::signal(SIGINT, [](int number) {
    const std::string& text = *farewell;
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, text.data(), text.size());
    std::_Exit(kExitBySignal + number);
  });
}

// Tells where the job is on the web page. The link signs nobody in.
void NoteLink(const Client& client, int64_t id) {
  if (const absl::StatusOr<std::string> url = client.WebUrl(); url.ok())
    Note(absl::StrCat("Job ", id, " is at ", *url, "/jobs/", id));
}

}  // namespace

absl::StatusOr<v1::Job> FollowLogs(const Client& client, v1::Job job,
                                   v1::StreamLogsRequest request,
                                   bool announce) {
  request.set_id(job.id());
  request.set_follow(true);
  if (job.has_elements()) {
    RETURN_IF_ERROR(PrintElementLogs(client, job, request));
    return client.AwaitEnd(job.id());
  }
  for (int number = request.attempt();; ++number, announce = true) {
    if (job.attempts_size() < number) {
      ASSIGN_OR_RETURN(job, AwaitAttempt(client, job.id(), number));
      if (job.attempts_size() < number) return job;
    }
    if (announce) {
      AnnounceAttempt(job, job.attempts(number - 1));
      RETURN_IF_ERROR(AwaitEnvironment(client, job, number));
    }

    request.set_attempt(number);
    LogPrinter printer(request);
    RETURN_IF_ERROR(
        client.StreamLogs(request, [&](const v1::StreamLogsResponse& chunk) {
          return printer.Add(chunk);
        }));
    request.clear_tail_lines();
    if (printer.IsWithinLine() && isatty(STDOUT_FILENO) != 0) Note("");

    ASSIGN_OR_RETURN(
        job, client.Watch(job.id(), absl::InfiniteFuture(),
                          [&](const v1::Job& latest) {
                            return latest.attempts_size() >= number &&
                                   latest.attempts(number - 1).has_end_time();
                          }));
    if (job.has_end_time() && job.attempts_size() <= number) return job;
    const v1::Attempt& ended = job.attempts(number - 1);
    ReportNotes(job, ended);
    Note(absl::StrCat("Attempt ", number, " of job ", job.id(),
                      " ended: ", ended.reason(), "."));
  }
}

absl::Status PrintElementLogs(const Client& client, v1::Job array,
                              v1::StreamLogsRequest request) {
  for (int64_t id = array.id() + 1; id <= array.id() + array.elements().size();
       ++id) {
    if (id > array.elements().last_started_id()) {
      ASSIGN_OR_RETURN(array, client.GetJob(array.id()));
      const bool more_will_start =
          request.follow() && array.state() < v1::JOB_STATE_STOPPING;
      if (id > array.elements().last_started_id() && !more_will_start) break;
    }
    ASSIGN_OR_RETURN(v1::Job element, client.GetJob(id));
    if (element.attempts().empty() &&
        (element.has_end_time() || !request.follow()))
      continue;
    Note(absl::StrCat("Element ", element.array_index(), " is job ", id, "."));
    request.set_id(id);
    request.set_attempt(std::max(element.attempts_size(), 1));
    if (request.follow()) {
      ASSIGN_OR_RETURN(
          element, FollowLogs(client, element, request, /*announce=*/false));
      if (element.state() != v1::JOB_STATE_SUCCEEDED) ReportEnding(element);
    } else {
      LogPrinter printer(request);
      RETURN_IF_ERROR(
          client.StreamLogs(request, [&](const v1::StreamLogsResponse& chunk) {
            return printer.Add(chunk);
          }));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> AwaitRunning(const Client& client, int64_t id) {
  std::string last_reason;
  return client.Watch(id, absl::InfiniteFuture(), [&](const v1::Job& job) {
    if (job.state() == v1::JOB_STATE_QUEUED) NoteWaiting(job, last_reason);
    if (job.state() == v1::JOB_STATE_STARTING && !job.attempts().empty())
      ReportNotes(job, *job.attempts().rbegin());
    return job.state() == v1::JOB_STATE_RUNNING;
  });
}

absl::Status CheckNotSchedule(const v1::Job& job) {
  if (!job.has_schedule()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", job.id(), " is a schedule, which never runs itself; `muster why ",
      job.id(), "` names its latest job"));
}

absl::StatusOr<v1::Job> RequireRunning(const Client& client, int64_t id) {
  ASSIGN_OR_RETURN(v1::Job job, client.GetJob(id));
  RETURN_IF_ERROR(CheckNotSchedule(job));
  if (job.state() != v1::JOB_STATE_RUNNING) {
    ASSIGN_OR_RETURN(job, AwaitRunning(client, id));
  }
  if (job.has_end_time())
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id, " has ended; `muster why ", id, "` says how"));
  if (job.has_elements())
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", id,
        " stands for many; name one of those that `muster jobs --array ", id,
        "` lists"));
  return job;
}

absl::StatusOr<int> Follow(const Client& client, const v1::Job& submitted) {
  if (submitted.has_schedule()) return PrintId(submitted);
  NoteLink(client, submitted.id());
  ExplainInterruptions(submitted.id(), "logs -f");
  v1::StreamLogsRequest request;
  request.set_attempt(1);
  request.set_prefer_whole_lines(true);
  const absl::StatusOr<v1::Job> job =
      FollowLogs(client, submitted, request, /*announce=*/true);
  if (IsReaderGone(job.status()))
    return kExitBySignal + SIGPIPE;  // Not 0, which would claim success.
  RETURN_IF_ERROR(job.status());
  return ReportEnding(*job);
}

int ReportEnding(const v1::Job& job) {
  if (!job.attempts().empty()) ReportNotes(job, *job.attempts().rbegin());
  Note(DescribeEnding(job));
  return job.has_exit_code() ? job.exit_code() : kExitBySignal + SIGTERM;
}

absl::StatusOr<int> AwaitSweep(const Client& client, int64_t id) {
  NoteLink(client, id);
  ExplainInterruptions(id, "wait");
  RETURN_IF_ERROR(client.AwaitEnd(id).status());
  ASSIGN_OR_RETURN(const v1::Job sweep, client.GetJob(id));
  v1::CompareJobsRequest request;
  request.add_ids(id);
  ASSIGN_OR_RETURN(std::vector<v1::CompareJobsResponse> rows,
                   client.Compare(request));
  const auto failed =
      std::ranges::find(rows, v1::JOB_STATE_FAILED,
                        [](const auto& row) { return row.job().state(); });
  const int64_t first_failed = failed == rows.end() ? 0 : failed->job().id();
  Comparison trials(std::move(rows));
  trials.Rank();
  RETURN_IF_ERROR(Print(trials.AsTable()));
  const int status = ReportEnding(sweep);
  Note(absl::StrCat("The best trial: ", DescribeBestTrial(sweep), "."));
  if (first_failed != 0)
    Note(absl::StrCat("To see why a trial failed: muster why ", first_failed));
  return status;
}

}  // namespace muster::cli
