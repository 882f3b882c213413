#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/capped_log.h"
#include "common/base/clock.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kLogChunkBytes = 256 * kKiB;
// How long an unfinished line may wait for its end.
constexpr absl::Duration kLineHold = absl::Milliseconds(150);

// Sends one attempt's logs, each from where it was left.
class LogSender {
 public:
  LogSender(const LogStore& logs, const v1::StreamLogsRequest& request,
            JobId job, const Attempt& attempt, bool is_for_owner,
            const Stream<v1::StreamLogsResponse>& stream)
      : stream_(stream),
        attempt_(attempt.number),
        world_size_(attempt.WorldSize()),
        is_for_owner_(is_for_owner),
        whole_lines_(request.prefer_whole_lines() && world_size_ > 1) {
    for (int rank = 0; rank < world_size_; ++rank) {
      if (request.has_rank() && rank != request.rank()) continue;
      const auto offset = request.offsets().find(rank);
      cursors_.push_back(
          {.rank = rank,
           .log = logs.RankLog(job, attempt.number, rank),
           .offset = offset == request.offsets().end()
                         ? 0
                         : std::max<int64_t>(offset->second, 0)});
      Cursor& cursor = cursors_.back();
      if (request.has_tail_bytes())
        cursor.offset = std::max(
            cursor.offset, CappedLogEnd(cursor.log) - request.tail_bytes());
      if (request.max_bytes() > 0) cursor.allowance = request.max_bytes();
    }
  }

  // Sends what is stored now and no more, or a job that prints without end
  // would keep it from returning. Unless `may_hold`, that includes unfinished
  // lines.
  absl::Status SendStored(bool may_hold) {
    for (Cursor& cursor : cursors_) {
      cursor.end = CappedLogEnd(cursor.log);
      for (bool sent = true;
           sent && cursor.offset < cursor.end && cursor.allowance > 0;) {
        ASSIGN_OR_RETURN(sent, SendChunk(cursor, may_hold));
      }
    }
    return absl::OkStatus();
  }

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

  absl::StatusOr<bool> SendChunk(Cursor& cursor, bool may_hold) {
    const int64_t most = std::min(kLogChunkBytes, cursor.allowance);
    ASSIGN_OR_RETURN(LogPiece piece,
                     is_for_owner_
                         ? ReadCappedLog(cursor.log, cursor.offset, most)
                         : ReadMaskedLog(cursor.log, cursor.offset, most,
                                         kServerTokenReach, MaskServerTokens));
    if (piece.bytes.empty()) return false;
    if (whole_lines_ && may_hold) {
      if (const size_t newline = piece.bytes.rfind('\n');
          newline != std::string::npos) {
        piece.bytes.resize(newline + 1);
      } else if (std::ssize(piece.bytes) < kLogChunkBytes) {
        if (!cursor.held_since) cursor.held_since = SteadyNow();
        if (SteadyNow() - *cursor.held_since < kLineHold) return false;
      }
    }
    cursor.held_since.reset();
    cursor.offset = piece.offset + std::ssize(piece.bytes);
    cursor.allowance -= std::ssize(piece.bytes);
    v1::StreamLogsResponse response;
    response.set_rank(cursor.rank);
    response.set_offset(piece.offset);
    response.set_data(std::move(piece.bytes));
    response.set_world_size(world_size_);
    response.set_attempt(attempt_);
    response.set_end_offset(std::max(cursor.end, cursor.offset));
    RETURN_IF_ERROR(stream_.Send(response));
    return true;
  }

  const Stream<v1::StreamLogsResponse>& stream_;
  const int attempt_;
  const int world_size_;
  const bool is_for_owner_;
  const bool whole_lines_;
  std::vector<Cursor> cursors_;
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

}  // namespace

absl::Status StreamLogs(const Backend& backend, const Caller& caller,
                        const v1::StreamLogsRequest& request,
                        const Stream<v1::StreamLogsResponse>& stream) {
  if (request.tail_bytes() < 0 || request.max_bytes() < 0)
    return absl::InvalidArgumentError(
        "tail_bytes and max_bytes must not be negative");
  if (request.max_bytes() > 0 && request.follow())
    return absl::InvalidArgumentError(
        "max_bytes does not go with follow; give one of them");
  JobNotifier::Subscription changes(backend.notifier, JobId{request.id()});
  std::optional<LogSender> sender;
  while (!stream.is_cancelled()) {
    // Read before the logs: a job ends only once its last byte is stored.
    ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, request.id()));
    if (!sender)
      RETURN_IF_ERROR(CheckNotExpired(backend.store, backend.catalog, job));
    ASSIGN_OR_RETURN(const Attempt* attempt, ChooseAttempt(job, request));
    const bool last_round = !request.follow() || job.end_time ||
                            (attempt != nullptr && attempt->end_time);
    if (attempt != nullptr && !sender)
      sender.emplace(backend.logs, request, job.id, *attempt,
                     caller.MayChange(job.owner), stream);
    if (sender) RETURN_IF_ERROR(sender->SendStored(/*may_hold=*/!last_round));
    if (last_round) return absl::OkStatus();
    changes.Wait(sender && sender->IsHolding() ? kLineHold
                                               : kCancelCheckInterval);
  }
  return absl::CancelledError();
}

}  // namespace muster::scheduler
