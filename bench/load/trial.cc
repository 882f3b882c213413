#include "bench/load/trial.h"

#include <algorithm>
#include <future>
#include <iostream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "bench/load/flood.h"
#include "bench/load/head.h"
#include "bench/load/history.h"
#include "bench/load/simulated_agents.h"
#include "bench/load/workload.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "muster/v1/job_service.grpc.pb.h"

namespace muster::bench {
namespace {

using Times = std::vector<absl::Duration>;
using Counts = SimulatedAgents::Counts;

constexpr int kGangGpus = 1024;
constexpr int kGangNodes = kGangGpus / kGpusOfNode;
constexpr int kGangRounds = 9;
constexpr absl::Duration kPhase = absl::Seconds(10);
// Submissions a second in the steady phase, and as many ends.
constexpr int kSteadyRate = 200;
// In the busiest phase, this many jobs' ends may await the scheduler.
constexpr int kEndsInFlight = 256;
constexpr absl::Duration kSteadyPhase = absl::Seconds(20);
constexpr int kFollowers = 20;
constexpr int kBatch = 100;
constexpr int kReads = 200;

double Percentile(Times times, int percent) {
  std::ranges::sort(times);
  return absl::ToDoubleMilliseconds(times[(times.size() - 1) * percent / 100]);
}

class Trial {
 public:
  Trial(Size size, const Path& folder) : size_(size), head_(folder) {}

  absl::Status Run() {
    using Step = std::pair<const char*, absl::Status (Trial::*)()>;
    for (const auto& [name, step] :
         {Step("writing the history", &Trial::SetUp),
          {"gangs on the empty cluster", &Trial::PlaceGangsAtOnce},
          {"filling the queue", &Trial::FillQueue},
          {"gangs on the full cluster", &Trial::PlaceGangsByPreemption},
          {"steady load", &Trial::BearSteadyLoad},
          {"reading", &Trial::Read},
          {"the most placements", &Trial::PlaceFlatOut},
          {"restarting", &Trial::Restart}}) {
      std::cerr << size_.nodes << " nodes: " << name << "\n";
      RETURN_IF_ERROR(At(name, (this->*step)()));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status SetUp() {
    RETURN_IF_ERROR(WriteHistory(head_.Database(), size_.finished));
    RETURN_IF_ERROR(head_.Start());
    ASSIGN_OR_RETURN(const Endpoint user, head_.ForUser());
    ASSIGN_OR_RETURN(user_, Connection::Create(user));
    ASSIGN_OR_RETURN(const Endpoint agents, head_.ForAgents());
    RETURN_IF_ERROR(logs_.Connect(agents, size_.nodes));
    return simulated_agents_.Connect(agents, size_.nodes);
  }

  absl::Status PlaceGangsAtOnce() {
    Times times;
    while (std::ssize(times) < kGangRounds) {
      if (gang_ != 0) simulated_agents_.EndJob(gang_);
      RETURN_IF_ERROR(AwaitCalm());
      RETURN_IF_ERROR(TimeGang(times));
    }
    Note("a gang of 1,024 GPUs, from its submission, ms",
         Percentile(times, 50));
    return absl::OkStatus();
  }

  absl::Status FillQueue() {
    const int wanted = size_.waiting;
    for (int submitted = 0, waiting = 0; waiting < wanted;
         waiting =
             submitted - static_cast<int>(simulated_agents_.counts().running)) {
      const int jobs = std::max(wanted - waiting, kBatch);
      RETURN_IF_ERROR(SubmitInBatches(jobs));
      submitted += jobs;
      RETURN_IF_ERROR(AwaitCalm());
    }
    Note("jobs running",
         static_cast<double>(simulated_agents_.counts().running));
    return absl::OkStatus();
  }

  // Each has a higher priority than the one before, so there is always enough
  // that it may preempt.
  absl::Status PlaceGangsByPreemption() {
    Times times;
    while (std::ssize(times) < kGangRounds) {
      const int64_t last = gang_;
      RETURN_IF_ERROR(TimeGang(times));
      simulated_agents_.EndJob(last);
      RETURN_IF_ERROR(AwaitCalm());
    }
    Note("the same in the full cluster, by preemption, ms",
         Percentile(times, 50));
    return absl::OkStatus();
  }

  // How long after it was written each of a job's new lines arrives.
  Times FollowLines(int64_t job) const {
    v1::StreamLogsRequest request;
    request.set_id(job);
    request.set_follow(true);
    request.set_tail_bytes(0);
    const auto call = user_->NewCall(kSteadyPhase);
    const auto stream =
        v1::JobService::Stub(user_->channel()).StreamLogs(call.get(), request);
    Times delays;
    for (v1::StreamLogsResponse chunk; stream->Read(&chunk);) {
      for (const std::string_view line :
           absl::StrSplit(chunk.data(), '\n', absl::SkipEmpty()))
        delays.push_back(SteadyNow() -
                         absl::FromUnixMicros(std::stoll(std::string(line))));
    }
    return delays;
  }

  absl::Status BearSteadyLoad() {
    logs_.Start();
    const absl::Cleanup stop = [this] { logs_.Stop().IgnoreError(); };
    absl::SleepFor(
        kPhase);  // All nodes connect, and make their files, at once.
    std::vector<std::future<Times>> followers;
    for (const int64_t job : simulated_agents_.NewestJobs(kFollowers))
      followers.push_back(
          std::async(std::launch::async, &Trial::FollowLines, this, job));
    const auto seconds = static_cast<int>(absl::ToInt64Seconds(kSteadyPhase));
    const FloodPlan plan = {.jobs = kSteadyRate * seconds,
                            .in_flight = kSteadyRate,
                            .interval = absl::Seconds(1) / kSteadyRate};
    const absl::Duration cpu = head_.CpuTime();
    const int64_t lines = logs_.lines();
    std::jthread ender([&, due = SteadyNow()]() mutable {
      for (int job = 0; job < plan.jobs; ++job) {
        absl::SleepFor((due += plan.interval) - SteadyNow());
        simulated_agents_.EndOldestJob();
      }
    });
    ASSIGN_OR_RETURN(const Times times,
                     Flood(*user_, plan, std::ref(workload_)));
    Note("under steady load: lines a second",
         static_cast<double>(logs_.lines() - lines) / seconds);
    Note("the scheduler's CPU, in cores",
         absl::FDivDuration(head_.CpuTime() - cpu, kSteadyPhase));
    Note("SubmitJob, median, ms", Percentile(times, 50));
    Note("the same, 99th percentile, ms", Percentile(times, 99));
    Times delays;
    for (std::future<Times>& follower : followers)
      std::ranges::copy(follower.get(), std::back_inserter(delays));
    if (delays.empty()) return absl::InternalError("no follower got a line");
    Note("from a line's writing until a follower has it, median, ms",
         Percentile(delays, 50));
    Note("the same, 99th percentile, ms", Percentile(delays, 99));
    Note("the same, at most, ms", Percentile(delays, 100));
    ender.join();
    return logs_.Stop();
  }

  absl::Status Read() {
    RETURN_IF_ERROR(AwaitCalm());
    v1::JobService::Stub stub(user_->channel());
    Times gets;
    Times lists;
    for (int read = 0; read < kReads; ++read) {
      v1::GetJobRequest get;
      get.set_id(1 + (int64_t{read} * size_.finished / kReads));
      v1::GetJobResponse got;
      absl::Time start = SteadyNow();
      RETURN_IF_ERROR(FromGrpc(stub.GetJob(NewCall().get(), get, &got)));
      gets.push_back(SteadyNow() - start);

      v1::ListJobsRequest list;
      list.add_states(v1::JOB_STATE_QUEUED);
      list.set_page_size(kBatch);
      v1::ListJobsResponse listed;
      start = SteadyNow();
      RETURN_IF_ERROR(FromGrpc(stub.ListJobs(NewCall().get(), list, &listed)));
      lists.push_back(SteadyNow() - start);
      if (got.job().state() != v1::JOB_STATE_SUCCEEDED ||
          listed.jobs_size() != kBatch)
        return absl::InternalError("the scheduler's answer is wrong");
    }
    Note("at rest: GetJob of a finished job, ms", Percentile(gets, 50));
    Note("at rest: ListJobs of the newest 100 waiting, ms",
         Percentile(lists, 50));
    return absl::OkStatus();
  }

  // Jobs end as fast as the scheduler can follow, and as many are submitted.
  absl::Status PlaceFlatOut() {
    const Counts before = simulated_agents_.counts();
    const absl::Duration cpu = head_.CpuTime();
    const absl::Time start = SteadyNow();
    std::future<absl::Status> refill = std::async(std::launch::async, [&] {
      for (int64_t made = before.placements; SteadyNow() < start + kPhase;) {
        const int64_t due = simulated_agents_.counts().placements - made;
        if (due < kBatch) {
          absl::SleepFor(absl::Milliseconds(5));
          continue;
        }
        RETURN_IF_ERROR(SubmitInBatches(static_cast<int>(due)));
        made += due;
      }
      return absl::OkStatus();
    });
    while (SteadyNow() < start + kPhase) {
      RETURN_IF_ERROR(simulated_agents_.Await(
          "ends to be confirmed", [](const Counts& now) {
            return now.ending < kEndsInFlight && now.running > 0;
          }));
      simulated_agents_.EndOldestJob();
    }
    const auto placements = static_cast<double>(
        simulated_agents_.counts().placements - before.placements);
    Note("placements a second, flat out",
         placements / absl::ToDoubleSeconds(SteadyNow() - start));
    Note("the scheduler's CPU for each, ms",
         absl::ToDoubleMilliseconds(head_.CpuTime() - cpu) / placements);
    return refill.get();
  }

  absl::Status Restart() {
    RETURN_IF_ERROR(AwaitCalm());
    const Counts before = simulated_agents_.counts();
    const int64_t peak_bytes = head_.PeakMemoryBytes();
    const absl::Time start = SteadyNow();
    head_.Kill();
    RETURN_IF_ERROR(simulated_agents_.Await(
        "the streams to break",
        [](const Counts& now) { return now.joined == 0; }));
    RETURN_IF_ERROR(head_.Start());
    Note("from kill -9 until it listens, s",
         absl::ToDoubleSeconds(SteadyNow() - start));
    RETURN_IF_ERROR(simulated_agents_.Await(
        "the agents to return",
        [&](const Counts& now) { return now.joined == size_.nodes; }));
    Note("until every agent is back, s",
         absl::ToDoubleSeconds(SteadyNow() - start));
    RETURN_IF_ERROR(AwaitCalm());
    Note("tasks stopped or requeued by that",
         static_cast<double>(simulated_agents_.counts().tasks_stopped -
                             before.tasks_stopped));
    Note("the scheduler's peak memory, MB",
         static_cast<double>(std::max(peak_bytes, head_.PeakMemoryBytes())) /
             1e6);
    Note("its database, MB",
         static_cast<double>(SizeOrZero(head_.Database())) / 1e6);
    return absl::OkStatus();
  }

  // Until every agent of the gang has its assignment.
  absl::Status TimeGang(Times& times) {
    const absl::Time start = SteadyNow();
    RETURN_IF_ERROR(SubmitGang());
    RETURN_IF_ERROR(
        simulated_agents_.Await("the gang's place", [&](const Counts& now) {
          return now.newest_job == gang_ && now.tasks_of_newest == kGangNodes;
        }));
    times.push_back(SteadyNow() - start);
    return AwaitCalm();
  }

  absl::Status SubmitGang() {
    v1::SubmitJobRequest request;
    *request.mutable_spec() = GangOf(kGangGpus, ++gangs_);
    v1::SubmitJobResponse response;
    RETURN_IF_ERROR(
        FromGrpc(v1::JobService::Stub(user_->channel())
                     .SubmitJob(NewCall().get(), request, &response)));
    gang_ = response.job().id();
    return absl::OkStatus();
  }

  absl::Status SubmitInBatches(int jobs) {
    return Flood(*user_, {.jobs = jobs, .in_flight = 4, .per_call = kBatch},
                 std::ref(workload_))
        .status();
  }

  // Until nothing has started or stopped for a while.
  absl::Status AwaitCalm() const {
    for (Counts last = simulated_agents_.counts();;) {
      absl::SleepFor(absl::Milliseconds(300));
      RETURN_IF_ERROR(simulated_agents_.Await(
          "ends to be confirmed",
          [](const Counts& now) { return now.ending == 0; }));
      if (const Counts now = simulated_agents_.counts();
          std::exchange(last, now) == now)
        return absl::OkStatus();
    }
  }

  std::unique_ptr<grpc::ClientContext> NewCall() const {
    return user_->NewCall(absl::Minutes(1));
  }

  static void Note(std::string_view name, double value) {
    std::cout << absl::StrFormat("%-60s%10.5g", name, value) << "\n"
              << std::flush;
  }

  const Size size_;
  Head head_;
  SimulatedLogs logs_;
  SimulatedAgents simulated_agents_{logs_};
  std::optional<Connection> user_;
  Workload workload_;
  int gangs_ = 0;
  int64_t gang_ = 0;  // The last one's id.
};

}  // namespace

absl::Status RunTrial(Size size, const Path& folder) {
  RETURN_IF_ERROR(MakeDirectories(folder));
  return Trial(size, folder).Run();
}

}  // namespace muster::bench
