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

absl::StatusOr<bool> LogShipper::Ship(bool exited) {
  const int64_t share_bytes = 2 * kChunkBytes / std::ssize(sources_);
  wire::AppendLogsRequest request = header_;
  std::vector<Source*> senders;
  bool more = false;
  for (Source& source : sources_) {
    // The job can spoil its own files; then they have nothing more to give.
    LogPiece piece = ReadCappedLog(source.path, source.shipped, share_bytes)
                         .value_or(LogPiece{.offset = source.shipped});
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
