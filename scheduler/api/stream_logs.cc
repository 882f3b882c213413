#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "common/base/capped_log.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log_times.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kLogChunkBytes = 256 * kKiB;
// How long an unfinished line may wait for its end.
constexpr absl::Duration kLineHold = absl::Milliseconds(150);

constexpr int64_t kRestOfLineBytes = 4 * kKiB;

// Leaves the lines that began in the second in which the piece did.
void CutAtNextSecond(const Path& log, LogPiece& piece,
                     v1::StreamLogsResponse& response) {
  const LogSecond second = SecondOf(log, piece.offset);
  if (second.time) *response.mutable_time() = ToMessage(*second.time);
  const size_t line_end =
      piece.bytes.find_first_of("\r\n", second.end - piece.offset - 1);
  if (line_end != std::string::npos) piece.bytes.resize(line_end + 1);
}

// Reads one attempt's logs, each from where it was left.
class LogReader {
 public:
  using Chunk = std::optional<v1::StreamLogsResponse>;

  LogReader(LogStore& logs, const v1::StreamLogsRequest& request,
            const Job& job, const Attempt& attempt, bool is_for_owner)
      : logs_(logs),
        attempt_(attempt.number),
        world_size_(attempt.WorldSize()),
        is_one_stream_(job.spec->message.mpi()),
        is_for_owner_(is_for_owner),
        timestamps_(request.timestamps()),
        whole_lines_(request.prefer_whole_lines() && world_size_ > 1) {
    for (int rank = 0; rank < world_size_; ++rank) {
      if (request.has_rank() && rank != request.rank()) continue;
      const auto offset = request.offsets().find(rank);
      cursors_.push_back(
          {.rank = rank,
           .log = logs.RankLog(job.id, attempt.number, rank),
           .offset = offset == request.offsets().end()
                         ? 0
                         : std::max<int64_t>(offset->second, 0)});
      Cursor& cursor = cursors_.back();
      if (request.has_tail_bytes())
        cursor.offset = std::max(
            cursor.offset, CappedLogEnd(cursor.log) - request.tail_bytes());
      // A stream that carries on leaves out nothing.
      if (request.has_tail_lines() && offset == request.offsets().end())
        cursor.offset = std::max(
            cursor.offset,
            LogStore::StartOfLastLines(cursor.log, request.tail_lines())
                .value_or(0));
      if (request.max_bytes() > 0) cursor.allowance = request.max_bytes();
    }
  }

  // A round has what is stored when it reaches each rank and no more, or a job
  // that prints without end would keep it from ending. Unless `may_hold`, that
  // includes unfinished lines.
  void BeginRound(bool may_hold) {
    may_hold_ = may_hold;
    Enter(0);
  }

  // Unset at the end of the round.
  absl::StatusOr<Chunk> Next() {
    for (; current_ < cursors_.size(); Enter(current_ + 1)) {
      Cursor& cursor = cursors_[current_];
      if (cursor.offset >= cursor.end || cursor.allowance <= 0) continue;
      ASSIGN_OR_RETURN(Chunk chunk, ReadChunk(cursor));
      if (chunk) return chunk;
    }
    return std::nullopt;
  }

  int attempt() const { return attempt_; }

  bool IsHolding() const {
    return std::ranges::any_of(cursors_, [](const Cursor& cursor) {
      return cursor.held_since.has_value();
    });
  }

 private:
  struct Cursor {
    int rank = 0;
    Path log;
    int64_t offset = 0;
    std::optional<absl::Time> held_since;
    int64_t end = 0;
    int64_t allowance = INT64_MAX;
  };

  void Enter(size_t place) {
    current_ = place;
    if (place < cursors_.size())
      cursors_[place].end = CappedLogEnd(cursors_[place].log);
  }

  absl::StatusOr<Chunk> ReadChunk(Cursor& cursor) const {
    int64_t most = std::min(kLogChunkBytes, cursor.allowance);
    // Most seconds have little, and the rest of a chunk would be read in vain.
    if (timestamps_)
      most = std::min(most - kRestOfLineBytes,
                      SecondOf(cursor.log, cursor.offset).end - cursor.offset) +
             kRestOfLineBytes;
    ASSIGN_OR_RETURN(LogPiece piece,
                     is_for_owner_
                         ? ReadCappedLog(cursor.log, cursor.offset, most)
                         : ReadMaskedLog(cursor.log, cursor.offset, most,
                                         kServerTokenReach, MaskServerTokens));
    if (piece.bytes.empty()) return std::nullopt;
    v1::StreamLogsResponse response;
    if (timestamps_) {
      RETURN_IF_ERROR(logs_.WriteHeld(TimesOf(cursor.log)));
      CutAtNextSecond(cursor.log, piece, response);
    }
    if (whole_lines_ && may_hold_) {
      if (const size_t newline = piece.bytes.rfind('\n');
          newline != std::string::npos) {
        piece.bytes.resize(newline + 1);
      } else if (std::ssize(piece.bytes) < kLogChunkBytes) {
        if (!cursor.held_since) cursor.held_since = SteadyNow();
        if (SteadyNow() - *cursor.held_since < kLineHold) return std::nullopt;
      }
    }
    cursor.held_since.reset();
    cursor.offset = piece.offset + std::ssize(piece.bytes);
    cursor.allowance -= std::ssize(piece.bytes);
    response.set_rank(cursor.rank);
    response.set_offset(piece.offset);
    response.set_data(std::move(piece.bytes));
    response.set_world_size(is_one_stream_ ? 1 : world_size_);
    response.set_attempt(attempt_);
    response.set_end_offset(std::max(cursor.end, cursor.offset));
    return response;
  }

  LogStore& logs_;
  const int attempt_;
  const int world_size_;
  const bool is_one_stream_;  // mpirun gathers the output of all its ranks.
  const bool is_for_owner_;
  const bool timestamps_;
  const bool whole_lines_;
  std::vector<Cursor> cursors_;
  size_t current_ = 0;
  bool may_hold_ = false;
};

// The attempt that was asked for, or null while the job has none.
absl::StatusOr<const Attempt*> ChooseAttempt(
    const Job& job, const v1::StreamLogsRequest& request) {
  if (request.attempt() < 0 ||
      request.attempt() > std::max<int64_t>(std::ssize(job.attempts), 1)) {
    return absl::NotFoundError(absl::StrCat(
        "job ", request.id(), " has no attempt ", request.attempt(),
        "; it has had ", Count(std::ssize(job.attempts), "attempt")));
  }
  if (job.attempts.empty()) return nullptr;
  const Attempt& attempt = request.attempt() == 0
                               ? job.attempts.back()
                               : job.attempts[request.attempt() - 1];
  if (request.rank() < 0 || request.rank() >= attempt.WorldSize()) {
    return absl::NotFoundError(
        absl::StrCat("job ", request.id(), " has no rank ", request.rank(),
                     "; its ranks are 0 to ", attempt.WorldSize() - 1));
  }
  return &attempt;
}

absl::Status CheckRequest(const v1::StreamLogsRequest& request) {
  if (request.tail_bytes() < 0 || request.max_bytes() < 0 ||
      request.tail_lines() < 0)
    return absl::InvalidArgumentError(
        "tail_lines, tail_bytes and max_bytes must not be negative");
  if (request.max_bytes() > 0 && request.follow())
    return absl::InvalidArgumentError(
        "max_bytes does not go with follow; give one of them");
  return absl::OkStatus();
}

class LogStepper {
 public:
  LogStepper(const JobStorage& storage, const v1::StreamLogsRequest& request)
      : storage_(storage), request_(request) {}

  absl::StatusOr<Step<v1::StreamLogsResponse>> operator()(
      const Caller& caller, bool job_may_have_changed) {
    is_stale_ |= job_may_have_changed;
    Step<v1::StreamLogsResponse> step;
    if (reader_) {
      ASSIGN_OR_RETURN(step.message, reader_->Next());
    }
    if (!step.message && !is_last_round_) {
      // Before the logs: a job ends only once its last byte is stored.
      if (std::exchange(is_stale_, false)) RETURN_IF_ERROR(ReadJob(caller));
      if (reader_) {
        reader_->BeginRound(/*may_hold=*/!is_last_round_);
        ASSIGN_OR_RETURN(step.message, reader_->Next());
        if (reader_->IsHolding()) step.wait = kLineHold;
      }
    }
    step.is_last = !step.message && is_last_round_;
    return step;
  }

 private:
  absl::Status ReadJob(const Caller& caller) {
    if (!reader_)
      RETURN_IF_ERROR(CheckMayRead(storage_.store, caller, request_.id()));
    RETURN_IF_ERROR(CheckRequest(request_));
    ASSIGN_OR_RETURN(const Job job,
                     RequireSingleJob(storage_.store, request_.id()));
    if (!reader_)
      RETURN_IF_ERROR(CheckNotExpired(storage_.store, storage_.catalog, job));
    ASSIGN_OR_RETURN(const Attempt* attempt, ChooseAttempt(job, request_));
    if (attempt != nullptr && !reader_) {
      RETURN_IF_ERROR(storage_.logs.Restore(job.id, LogKind::kOutput));
      reader_.emplace(storage_.logs, request_, job, *attempt,
                      caller.MayChange(job.owner));
    }
    is_last_round_ = !request_.follow() || job.end_time ||
                     (reader_ && job.attempts[reader_->attempt() - 1].end_time);
    return absl::OkStatus();
  }

  const JobStorage& storage_;
  const v1::StreamLogsRequest& request_;
  std::optional<LogReader> reader_;
  bool is_stale_ = true;
  bool is_last_round_ = false;
};

}  // namespace

Stepper<v1::StreamLogsResponse> StreamLogs(
    const JobStorage& storage, const v1::StreamLogsRequest& request) {
  return LogStepper(storage, request);
}

}  // namespace muster::scheduler
