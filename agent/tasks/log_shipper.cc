#include "agent/tasks/log_shipper.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <string>
#include <utility>

#include "common/base/log_times.h"
#include "common/base/status.h"
#include "common/files/pieces.h"

namespace muster::agent {

LogShipper::LogShipper(const wire::Assignment& assignment,
                       const TaskDirectory& directory) {
  *header_.mutable_task() = assignment.id();
  header_.set_log_limit_bytes(assignment.log_limit_bytes());
  for (int i = 0; i < assignment.processes(); ++i) {
    const int rank = assignment.first_rank() + i;
    sources_.push_back(
        {wire::LogChunk::KIND_TIMES, rank, TimesOf(directory.RankLog(rank))});
    sources_.push_back({.rank = rank, .path = directory.RankLog(rank)});
  }
  sources_.push_back({wire::LogChunk::KIND_EVENTS, 0, directory.Events()});
  sources_.push_back({wire::LogChunk::KIND_USAGE, 0, directory.UsageLog()});
  sources_.push_back({wire::LogChunk::KIND_STACKS, 0, directory.StacksLog()});
}

wire::AppendLogsRequest LogShipper::Collect() {
  const absl::MutexLock lock(mutex_);
  return has_exited_ ? wire::AppendLogsRequest() : MakeRequest();
}

bool LogShipper::Acknowledge(const wire::AppendLogsResponse& response) {
  const absl::MutexLock lock(mutex_);
  return !has_exited_ && !response.ends().empty() && TakeEnds(response);
}

absl::Status LogShipper::ShipRest(TransferClient& transfer_client) {
  mutex_.lock();
  has_exited_ = true;
  mutex_.unlock();
  while (true) {
    const wire::AppendLogsRequest request = MakeRequest();
    if (request.chunks().empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const wire::AppendLogsResponse response,
                     transfer_client.AppendLogs(request));
    if (!TakeEnds(response)) return absl::OkStatus();
  }
}

LogPiece LogShipper::Read(const Source& source, int64_t limit) const {
  // To the end of a JSON string, which tells a key from a value.
  constexpr int64_t kRestOfKey = 256;
  const bool is_numbers = source.kind == wire::LogChunk::KIND_USAGE ||
                          source.kind == wire::LogChunk::KIND_TIMES;
  const int64_t reach = is_numbers ? 0 : secrets_.reach() + kRestOfKey;
  size_t unfinished = 0;
  const auto mask = [&](std::string& window) {
    if (is_numbers) return;
    if (source.kind == wire::LogChunk::KIND_UNSPECIFIED) {
      secrets_.Mask(window);
    } else {
      secrets_.MaskStrings(window);
    }
    unfinished = has_exited_ ? 0 : secrets_.UnfinishedBytes(window);
  };
  // The job can spoil its own files; then they have nothing more to give.
  LogPiece piece =
      ReadMaskedLog(source.path, source.shipped, limit, reach, mask)
          .value_or(LogPiece{.offset = source.shipped});
  // The window may end after the piece, and then this holds back a little more.
  piece.bytes.resize(piece.bytes.size() -
                     std::min(unfinished, piece.bytes.size()));
  return piece;
}

wire::AppendLogsRequest LogShipper::MakeRequest() {
  const int64_t share_bytes = 4 * kPieceBytes / std::ssize(sources_);
  wire::AppendLogsRequest request = header_;
  senders_.clear();
  has_more_ = false;
  // Times are read after their log and stored before it, so no line lacks one.
  std::vector<LogPiece> pieces;
  int64_t room_bytes = 2 * kPieceBytes;
  for (const Source& source : std::views::reverse(sources_)) {
    pieces.push_back(
        Read(source, std::clamp<int64_t>(room_bytes, 1, share_bytes)));
    room_bytes -= std::ssize(pieces.back().bytes);
  }
  for (Source& source : sources_) {
    LogPiece piece = std::move(pieces.back());
    pieces.pop_back();
    const int64_t end = piece.offset + std::ssize(piece.bytes);
    has_more_ |= !piece.bytes.empty() && end < CappedLogEnd(source.path) &&
                 (has_exited_ || end < LogHeadBytes(header_.log_limit_bytes()));
    if (piece.bytes.empty() && (!has_exited_ || end == 0)) continue;
    wire::LogChunk& chunk = *request.add_chunks();
    chunk.set_rank(source.rank);
    chunk.set_kind(source.kind);
    chunk.set_offset(piece.offset);
    chunk.set_follows(source.shipped);
    senders_.push_back(&source);
    chunk.set_data(std::move(piece.bytes));
  }
  request.set_last(has_exited_ && !has_more_);
  return request;
}

bool LogShipper::TakeEnds(const wire::AppendLogsResponse& response) {
  for (int i = 0; i < response.ends_size() && i < std::ssize(senders_); ++i) {
    // The scheduler may have more than was sent, or may have lost some.
    has_more_ |= response.ends(i) < senders_[i]->shipped;
    senders_[i]->shipped = response.ends(i);
  }
  return has_more_;
}

}  // namespace muster::agent
