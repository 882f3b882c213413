#include "common/base/capped_log.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster {
namespace {

constexpr int64_t kSegmentsInTail = 8;

Path TailDirectory(const Path& log) { return log.native() + ".tail"; }

Path SegmentPath(const Path& log, int64_t start) {
  return TailDirectory(log) / absl::StrCat(start);
}

std::vector<int64_t> SegmentStarts(const Path& log) {
  std::vector<int64_t> starts;
  if (!Exists(TailDirectory(log))) return starts;
  for (const std::string& name : NamesIn(TailDirectory(log))) {
    int64_t start = 0;
    if (absl::SimpleAtoi(name, &start)) starts.push_back(start);
  }
  std::ranges::sort(starts);
  return starts;
}

// A file that is not there, or no longer, has no bytes.
absl::StatusOr<std::string> ReadIfPresent(const Path& path, int64_t offset,
                                          int64_t limit) {
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
  if (absl::IsNotFound(file.status())) return "";
  RETURN_IF_ERROR(file.status());
  return ReadAt(file->get(), offset, limit, path);
}

}  // namespace

CappedLogWriter::CappedLogWriter(Path path, int64_t limit_bytes)
    : path_(std::move(path)),
      head_bytes_(LogHeadBytes(limit_bytes)),
      tail_bytes_(std::max(limit_bytes - head_bytes_, kSegmentsInTail)),
      end_(CappedLogEnd(path_)) {}

absl::Status CappedLogWriter::WriteAt(int64_t offset, std::string_view bytes) {
  if (offset < end_) {
    bytes.remove_prefix(std::min<int64_t>(end_ - offset, std::ssize(bytes)));
    offset = end_;
  }
  while (!bytes.empty()) {
    if (!file_.valid() || offset != end_ || offset >= file_capacity_end_)
      RETURN_IF_ERROR(OpenFileFor(offset));
    const std::string_view part = bytes.substr(0, file_capacity_end_ - offset);
    if (absl::Status status = WriteAll(file_.get(), part, path_);
        !status.ok()) {
      file_.Close();
      end_ = CappedLogEnd(path_);  // Some of the part may have been written.
      return status;
    }
    bytes.remove_prefix(part.size());
    offset += std::ssize(part);
    end_ = offset;
  }
  return absl::OkStatus();
}

absl::Status CappedLogWriter::OpenFileFor(int64_t offset) {
  constexpr int kAppend = O_WRONLY | O_CREAT | O_APPEND;
  if (offset < head_bytes_ && offset == SizeOrZero(path_)) {
    ASSIGN_OR_RETURN(file_, Open(path_, kAppend));
    file_capacity_end_ = head_bytes_;
    return absl::OkStatus();
  }
  const int64_t segment_bytes = tail_bytes_ / kSegmentsInTail;
  const std::vector<int64_t> starts = SegmentStarts(path_);
  const bool continues = !starts.empty() && offset == end_ &&
                         offset < starts.back() + segment_bytes;
  const int64_t start = continues ? starts.back() : offset;
  RETURN_IF_ERROR(MakeDirectories(TailDirectory(path_)));
  ASSIGN_OR_RETURN(file_, Open(SegmentPath(path_, start), kAppend));
  file_capacity_end_ = start + segment_bytes;
  for (const int64_t old : starts) {
    if (old < file_capacity_end_ - tail_bytes_ && old >= head_bytes_)
      unlink(SegmentPath(path_, old).c_str());
  }
  return absl::OkStatus();
}

absl::StatusOr<LogPiece> ReadMaskedLog(
    const Path& path, int64_t offset, int64_t limit, int64_t reach,
    absl::FunctionRef<void(std::string&)> mask) {
  ASSIGN_OR_RETURN(LogPiece piece, ReadCappedLog(path, offset, limit));
  if (piece.bytes.empty()) return piece;
  const auto read = [&](int64_t from, int64_t to) {
    std::string bytes;
    while (from < to) {
      const LogPiece more =
          ReadCappedLog(path, from, to - from).value_or(LogPiece());
      if (more.bytes.empty() || more.offset != from) break;
      bytes += more.bytes;
      from += std::ssize(more.bytes);
    }
    return bytes;
  };
  const int64_t end = piece.offset + std::ssize(piece.bytes);
  const std::string before =
      read(std::max<int64_t>(0, piece.offset - reach), piece.offset);
  std::string window =
      absl::StrCat(before, piece.bytes, read(end, end + reach));
  mask(window);
  piece.bytes.assign(window, before.size(), piece.bytes.size());
  return piece;
}

absl::Status SyncCappedLog(const Path& path) {
  const std::vector<int64_t> starts = SegmentStarts(path);
  for (const int64_t start : starts)
    RETURN_IF_ERROR(Sync(SegmentPath(path, start)));
  if (!starts.empty()) RETURN_IF_ERROR(Sync(TailDirectory(path)));
  return Exists(path) ? Sync(path) : absl::OkStatus();
}

absl::StatusOr<LogPiece> ReadCappedLog(const Path& path, int64_t offset,
                                       int64_t limit) {
  // Listed first: a file that has a successor is complete, so that finding
  // nothing more in it cannot be a race with the writer.
  const std::vector<int64_t> starts = SegmentStarts(path);
  LogPiece piece = {.offset = offset, .bytes = ""};
  ASSIGN_OR_RETURN(piece.bytes, ReadIfPresent(path, offset, limit));
  for (size_t i = 0; i < starts.size() && piece.bytes.empty(); ++i) {
    if (i + 1 < starts.size() && starts[i + 1] <= offset) continue;
    const int64_t from = std::max(offset, starts[i]);
    ASSIGN_OR_RETURN(piece.bytes, ReadIfPresent(SegmentPath(path, starts[i]),
                                                from - starts[i], limit));
    if (!piece.bytes.empty()) piece.offset = from;
  }
  return piece;
}

int64_t CappedLogEnd(const Path& path) {
  const std::vector<int64_t> starts = SegmentStarts(path);
  return starts.empty()
             ? SizeOrZero(path)
             : starts.back() + SizeOrZero(SegmentPath(path, starts.back()));
}

}  // namespace muster
