#include "agent/tasks/log_shipper.h"

#include <algorithm>

#include "common/base/capped_log.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"

namespace muster::agent {

LogShipper::LogShipper(Courier& courier, const wire::Assignment& assignment,
                       const TaskDirectory& directory)
    : courier_(courier) {
  *header_.mutable_task() = assignment.id();
  header_.set_log_limit_bytes(assignment.log_limit_bytes());
  for (int i = 0; i < assignment.processes(); ++i) {
    const int rank = assignment.first_rank() + i;
    sources_.push_back({.rank = rank, .path = directory.RankLog(rank)});
  }
  sources_.push_back({.path = directory.Events()});
  sources_.push_back({.usage = true, .path = directory.UsageLog()});
}

absl::StatusOr<bool> LogShipper::ShipSome() { return Ship(/*exited=*/false); }

absl::Status LogShipper::ShipRest() {
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, Ship(/*exited=*/true));
  }
  return absl::OkStatus();
}

LogPiece LogShipper::Read(const Source& source, int64_t limit,
                          bool exited) const {
  // To the end of a JSON string, which tells a key from a value.
  constexpr int64_t kRestOfKey = 256;
  const int64_t reach = source.usage ? 0 : secrets_.reach() + kRestOfKey;
  size_t unfinished = 0;
  const auto mask = [&](std::string& window) {
    if (source.usage) return;
    if (source.rank) {
      secrets_.Mask(window);
    } else {
      secrets_.MaskStrings(window);
    }
    unfinished = exited ? 0 : secrets_.UnfinishedBytes(window);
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

absl::StatusOr<bool> LogShipper::Ship(bool exited) {
  const int64_t share_bytes = 2 * kChunkBytes / std::ssize(sources_);
  wire::AppendLogsRequest request = header_;
  std::vector<Source*> senders;
  bool more = false;
  for (Source& source : sources_) {
    LogPiece piece = Read(source, share_bytes, exited);
    const int64_t end = piece.offset + std::ssize(piece.bytes);
    more |= !piece.bytes.empty() && end < CappedLogEnd(source.path) &&
            (exited || end < LogHeadBytes(header_.log_limit_bytes()));
    if (piece.bytes.empty() && (!exited || end == 0)) continue;
    wire::LogChunk& chunk = *request.add_chunks();
    if (source.rank) chunk.set_rank(*source.rank);
    chunk.set_usage(source.usage);
    chunk.set_offset(piece.offset);
    chunk.set_follows(source.shipped);
    senders.push_back(&source);
    chunk.set_data(std::move(piece.bytes));
  }
  if (request.chunks().empty()) return false;
  request.set_last(exited && !more);
  ASSIGN_OR_RETURN(const wire::AppendLogsResponse response,
                   courier_.AppendLogs(request));
  for (int i = 0; i < std::min(request.chunks_size(), response.ends_size());
       ++i) {
    // The scheduler may have more than was sent, or may have lost some.
    more |= response.ends(i) < senders[i]->shipped;
    senders[i]->shipped = response.ends(i);
  }
  return more;
}

}  // namespace muster::agent
