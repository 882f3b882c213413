#include "agent/stacks/capture.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <tuple>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "agent/stacks/stack_reader.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

using Process = v1::StackCapture::Process;

constexpr size_t kMostProcesses = 256;
constexpr absl::Duration kReadTimeout = absl::Seconds(4);
// At random, so that samples do not fall in step with the job.
constexpr int kLeastPauseMs = 10;
constexpr int kMostPauseMs = 70;

std::string ProcFile(pid_t pid, const char* name) {
  return ReadFile(absl::StrCat("/proc/", pid, "/", name), 16 * kMiB)
      .value_or("");
}

std::string StateOf(pid_t pid) {
  const std::string stat = ProcFile(pid, "stat");
  const size_t name_end = stat.rfind(") ");
  return name_end == std::string::npos ? "" : stat.substr(name_end + 2, 1);
}

bool RunsPython(pid_t pid) {
  return Absolute(absl::StrCat("/proc/", pid, "/exe"))
             .filename()
             .native()
             .starts_with("python") ||
         absl::StrContains(ProcFile(pid, "maps"), "/libpython");
}

// One process, and what its thread has found out. The mutex guards all.
struct Subject {
  RankedProcess id;
  Process found;
  bool is_python = false;
  bool is_read = false;
  bool is_done = false;
};

struct Shared {
  absl::Mutex mutex;
  std::deque<Subject> subjects;
  std::optional<absl::Time> watch_until;  // Set once the main ones are known.
};

void AddSample(ThreadStack sample, Process& process) {
  sample.clear_name();
  for (ThreadStack& known : *process.mutable_samples()) {
    sample.set_count(known.count());
    if (known.SerializeAsString() != sample.SerializeAsString()) continue;
    known.set_count(known.count() + 1);
    return;
  }
  sample.set_count(1);
  *process.add_samples() = std::move(sample);
}

absl::StatusOr<std::vector<ThreadStack>> ReadWithState(
    StackReader& reader, pid_t pid, StackReader::Threads wanted) {
  const std::string state = StateOf(pid);
  absl::StatusOr<std::vector<ThreadStack>> threads = reader.Read(wanted);
  if (!threads.ok()) return threads;
  if (threads->empty()) return absl::NotFoundError("it runs no Python code");
  threads->front().set_state(state);
  return threads;
}

void Study(Shared& shared, Subject& subject, const Path& folder) {
  using enum StackReader::Threads;
  const pid_t pid = subject.id.pid;
  bool is_python = RunsPython(pid);
  std::unique_ptr<StackReader> reader =
      is_python ? ReadPython(pid, folder) : ReadNative(pid);
  auto threads = ReadWithState(*reader, pid, kAll);
  const absl::Status problem = threads.status();
  if (!problem.ok() && std::exchange(is_python, false)) {
    reader = ReadNative(pid);
    threads = ReadWithState(*reader, pid, kAll);
  }

  const absl::MutexLock lock(shared.mutex);
  subject.found.set_problem(Printable(problem.message()));
  if (threads.ok())
    subject.found.mutable_threads()->Assign(threads->begin(), threads->end());
  subject.is_python = is_python;
  subject.is_read = true;
  const auto is_decided = [&] { return shared.watch_until.has_value(); };
  shared.mutex.Await(absl::Condition(&is_decided));
  for (absl::InsecureBitGen random;
       subject.found.is_main() && SteadyNow() < *shared.watch_until;) {
    shared.mutex.unlock();
    absl::SleepFor(
        absl::Milliseconds(absl::Uniform(random, kLeastPauseMs, kMostPauseMs)));
    threads = ReadWithState(*reader, pid, kMain);
    shared.mutex.lock();
    if (threads.ok()) AddSample(std::move(threads->front()), subject.found);
  }
  subject.is_done = true;
}

// As `conda run` does.
bool WaitsForChild(const Process& process) {
  return !process.threads().empty() &&
         std::ranges::any_of(process.threads(0).frames(),
                             [](const auto& frame) {
                               return frame.file().ends_with("/subprocess.py");
                             });
}

// A rank may be a shell or a launcher, with the program below it and that
// program's workers below that.
void ChooseMainProcesses(std::deque<Subject>& subjects) {
  const auto merit = [](const Subject& subject) {
    return std::tuple(subject.is_python, !WaitsForChild(subject.found),
                      subject.is_python ? 0 : CpuSecondsOf(subject.id.pid));
  };
  std::map<int, Subject*> by_rank;
  // A launcher has only the number of its node, which is another's rank.
  const bool any_is_named = std::ranges::any_of(
      subjects, [](const Subject& subject) { return subject.id.is_named; });
  for (Subject& subject : subjects) {
    if (any_is_named && !subject.id.is_named) continue;
    Subject*& best = by_rank[subject.id.rank];
    if (best == nullptr || merit(subject) > merit(*best)) best = &subject;
  }
  for (const auto& [rank, subject] : by_rank) subject->found.set_is_main(true);
}

}  // namespace

v1::StackCapture CaptureStacks(std::span<const RankedProcess> processes,
                               const Path& folder, absl::Duration watch_for) {
  const auto shared = std::make_shared<Shared>();
  const absl::MutexLock lock(shared->mutex);
  for (const RankedProcess& process :
       processes.first(std::min(processes.size(), kMostProcesses))) {
    Subject& subject = shared->subjects.emplace_back(process);
    subject.found.set_rank(process.rank);
    subject.found.set_name(
        Printable(absl::StripAsciiWhitespace(ProcFile(process.pid, "comm"))));
    subject.found.set_problem(
        "it did not pause in time, so it may be stuck in a driver or a file "
        "system");
    std::thread([shared, &subject, folder] {
      Study(*shared, subject, folder);
    }).detach();
  }
  const auto are_read = [&] {
    return std::ranges::all_of(shared->subjects, &Subject::is_read);
  };
  // There is no time left to watch, and a stuck process says enough.
  if (!shared->mutex.AwaitWithTimeout(absl::Condition(&are_read), kReadTimeout))
    watch_for = absl::ZeroDuration();
  ChooseMainProcesses(shared->subjects);
  shared->watch_until = SteadyNow() + watch_for;
  const auto are_done = [&] {
    return std::ranges::all_of(shared->subjects, [](const Subject& subject) {
      return subject.is_done || !subject.is_read;
    });
  };
  shared->mutex.AwaitWithTimeout(absl::Condition(&are_done),
                                 watch_for + absl::Milliseconds(300));
  v1::StackCapture capture;

  for (const Subject& subject : shared->subjects)
    *capture.add_processes() = subject.found;
  return capture;
}

}  // namespace muster::agent
