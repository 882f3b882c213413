#include "scheduler/agents/log_intake.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>

#include "common/base/log_times.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/core/ids.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {
namespace {

// Of all nodes together. A batch costs far more than a line in it.
constexpr int kBatchesPerSecond = 3000;
constexpr int kShortestPauseMs = 30;
constexpr int kLongestPauseMs = 700;

constexpr int kWriterThreads = 4;

Path PathOf(const LogStore& logs, TaskId id, const wire::LogChunk& chunk) {
  switch (chunk.kind()) {
    case wire::LogChunk::KIND_TIMES:
      return TimesOf(logs.RankLog(id.job, id.attempt, chunk.rank()));
    case wire::LogChunk::KIND_EVENTS:
      return logs.EventsLog(id);
    case wire::LogChunk::KIND_USAGE:
      return logs.UsageLog(id);
    case wire::LogChunk::KIND_STACKS:
      return logs.StacksLog(id);
    default:
      return logs.RankLog(id.job, id.attempt, chunk.rank());
  }
}

}  // namespace

class LogIntake::BatchStream final : public Reactor {
 public:
  BatchStream(LogIntake& intake, grpc::CallbackServerContext& context)
      : intake_(intake), context_(context) {
    ++intake_.streams_;
    StartRead(&request_);
  }

  void Answer() {
    // Anew, since the token or the lease may be gone.
    const absl::StatusOr<Caller> caller = AdmitCaller(intake_.auth_, context_);
    response_.Clear();
    const absl::Status stored =
        caller.ok() ? intake_.StoreBatch(*caller, request_, response_)
                    : caller.status();
    stored.ok() ? StartWrite(&response_) : Finish(ToGrpc(stored));
  }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::OK);
    const absl::MutexLock lock(intake_.mutex_);
    intake_.with_batch_.push_back(this);
    intake_.has_work_.Signal();
  }

  void OnWriteDone(bool ok) override {
    ok ? StartRead(&request_) : Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    --intake_.streams_;
    delete this;
  }

  LogIntake& intake_;
  grpc::CallbackServerContext& context_;
  wire::ShipLogsRequest request_;
  wire::ShipLogsResponse response_;
};

LogIntake::LogIntake(const Authenticator& auth, RunningJobs& jobs,
                     LogStore& logs, DiskRoom& room, Followers& followers,
                     TrialWatcher& trials)
    : auth_(auth),
      jobs_(jobs),
      logs_(logs),
      room_(room),
      followers_(followers),
      trials_(trials) {
  for (int i = 0; i < kWriterThreads; ++i)
    writers_.emplace_back(&LogIntake::Work, this);
}

LogIntake::~LogIntake() {
  const absl::MutexLock lock(mutex_);
  stop_ = true;
  has_work_.SignalAll();
}

void LogIntake::Work() {
  // On waking it leaves the core to whoever has it, such as a submission.
  const sched_param no_priority = {};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  const absl::MutexLock lock(mutex_);
  while (!stop_) {
    if (with_batch_.empty()) {
      has_work_.Wait(&mutex_);
      continue;
    }
    BatchStream& stream = *with_batch_.front();
    with_batch_.pop_front();
    mutex_.unlock();
    stream.Answer();
    mutex_.lock();
  }
}

LogIntake::Reactor* LogIntake::Accept(grpc::CallbackServerContext& context) {
  return new BatchStream(*this, context);
}

absl::StatusOr<wire::AppendLogsResponse> LogIntake::Append(
    const Caller& caller, const wire::AppendLogsRequest& request) {
  RETURN_IF_ERROR(jobs_.RequireLive(caller, FromWire(request.task())).status());
  RETURN_IF_ERROR(room_.Take("", JobId{request.task().job()}, 0, 0));
  wire::AppendLogsResponse response;
  RETURN_IF_ERROR(StoreChunks(caller, request, response));
  return response;
}

absl::Status LogIntake::StoreBatch(const Caller& caller,
                                   const wire::ShipLogsRequest& request,
                                   wire::ShipLogsResponse& response) {
  RETURN_IF_ERROR(room_.CheckReserve());
  for (const wire::AppendLogsRequest& task : request.tasks()) {
    wire::AppendLogsResponse& stored = *response.add_tasks();
    if (task.last() || !StoreChunks(caller, task, stored).ok()) stored.Clear();
  }
  response.set_pause_ms(std::clamp(streams_ * 1000 / kBatchesPerSecond,
                                   kShortestPauseMs, kLongestPauseMs));
  return absl::OkStatus();
}

absl::Status LogIntake::StoreChunks(const Caller& caller,
                                    const wire::AppendLogsRequest& request,
                                    wire::AppendLogsResponse& response) {
  const TaskId id = FromWire(request.task());
  ASSIGN_OR_RETURN(const auto job, jobs_.RequireLive(caller, id));
  const bool is_trial = job->element && job->element->is_trial;
  std::vector<Path> complete;
  for (const wire::LogChunk& chunk : request.chunks()) {
    const bool is_events = chunk.kind() == wire::LogChunk::KIND_EVENTS;
    const Path log = PathOf(logs_, id, chunk);
    const bool is_times = chunk.kind() == wire::LogChunk::KIND_TIMES;
    ASSIGN_OR_RETURN(
        const int64_t end,
        (logs_.*(is_times ? &LogStore::AppendLater : &LogStore::Append))(
            log, request.log_limit_bytes(), chunk.follows(), chunk.offset(),
            chunk.data()));
    if (is_times && request.last()) RETURN_IF_ERROR(logs_.WriteHeld(log));
    response.add_ends(end);
    if (end < chunk.follows()) continue;
    if (request.last()) complete.push_back(log);
    if (is_events || chunk.kind() == wire::LogChunk::KIND_USAGE)
      RETURN_IF_ERROR(IndexNewBlocks(log, chunk.follows(), end));
    if (is_events && is_trial) trials_.Notice(id.job);
  }
  followers_.NoteLogs(id.job);
  RETURN_IF_ERROR(logs_.Flush(id, complete));
  return request.last() && is_trial ? trials_.NoticeLast(*job)
                                    : absl::OkStatus();
}

}  // namespace muster::scheduler
