#include "scheduler/metrics/event_blocks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/capped_log.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/events/event.h"
#include "scheduler/store/checksum.h"

namespace muster::scheduler {
namespace {

constexpr int kBlockFormatVersion = 2;
constexpr int64_t kBlockBytes = 256 * kKiB;

// Makes one block, which carries on from another.
class BlockParser {
 public:
  explicit BlockParser(const EventBlock& before)
      : line_(before.unfinished_line()) {
    block_.set_format_version(kBlockFormatVersion);
    block_.set_lines(before.lines());
  }

  void Add(std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t newline = bytes.find('\n');
      if (std::ssize(line_) <= kMaxEventLineBytes)
        line_ += bytes.substr(0, newline);
      if (newline == std::string_view::npos) break;
      bytes.remove_prefix(newline + 1);
      EndLine(/*may_warn=*/true);
    }
  }

  void Skip(int64_t bytes) {
    line_.clear();
    Warn(absl::StrCat(FormatSize(bytes), " were dropped after line ",
                      block_.lines(),
                      ", since the file outgrew the log limit"));
  }

  void EndLine(bool may_warn) {
    block_.set_lines(block_.lines() + 1);
    if (!absl::StripAsciiWhitespace(line_).empty()) {
      if (const absl::StatusOr<Event> event = ParseEvent(line_); event.ok()) {
        Take(*event);
      } else if (may_warn) {
        Warn(absl::StrCat("line ", block_.lines(),
                          " was skipped: ", event.status().message()));
      }
    }
    line_.clear();
  }

  EventBlock Finish() && {
    block_.set_unfinished_line(std::move(line_));
    return std::move(block_);
  }

 private:
  struct Source {
    EventBlock::Series& SeriesNamed(const std::string& name) {
      EventBlock::Series*& found = series[name];
      if (found == nullptr) {
        found = out->add_series();
        found->set_name(name);
      }
      return *found;
    }

    EventBlock::Source* out = nullptr;
    absl::flat_hash_map<std::string, EventBlock::Series*> series;
  };

  void Take(const Event& event) {
    Source& source = sources_[{event.run, event.rank, event.origin}];
    if (source.out == nullptr) {
      source.out = block_.add_sources();
      source.out->set_run(event.run);
      source.out->set_origin(static_cast<int>(event.origin));
      if (event.rank) source.out->set_rank(*event.rank);
    }
    for (const auto& [name, value] : event.metrics) {
      EventBlock::Series& series = source.SeriesNamed(name);
      series.add_steps(event.step.value_or(kNoStep));
      series.add_values(value);
    }
    for (const auto& [name, points] : event.series) {
      EventBlock::Series& series = source.SeriesNamed(name);
      series.mutable_steps()->Add(points.steps.begin(), points.steps.end());
      series.mutable_values()->Add(points.values.begin(), points.values.end());
    }
    for (const auto& [name, value] : event.params)
      (*source.out->mutable_params())[name] = value;
    for (const auto& [name, value] : event.about_run)
      (*source.out->mutable_about())[name] = value;
  }

  void Warn(std::string warning) {
    block_.set_warning_count(block_.warning_count() + 1);
    if (block_.warnings_size() < kMaxWarnings)
      block_.add_warnings(std::move(warning));
  }

  std::string line_;
  EventBlock block_;
  std::map<std::tuple<std::string, std::optional<int>, EventOrigin>, Source>
      sources_;
};

Path BlockPath(const Path& log, int64_t number) {
  return absl::StrCat(log.native(), ".index/", number);
}

// Later bytes are dropped in time, so they get no lasting blocks.
int64_t FullBlocksOf(const Path& log) { return SizeOrZero(log) / kBlockBytes; }

std::optional<EventBlock> LoadBlock(const Path& log, int64_t number) {
  const Path path = BlockPath(log, number);
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
  EventBlock block;
  if (file.ok() &&
      ParseWithChecksum(ReadAt(file->get(), 0, INT32_MAX, path).value_or(""),
                        block) &&
      block.format_version() == kBlockFormatVersion)
    return block;
  return std::nullopt;
}

absl::Status SaveBlock(const Path& path, const EventBlock& block) {
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  const Path draft = absl::StrCat(path.native(), ".", RandomHex(4));
  ASSIGN_OR_RETURN(const UniqueFd file,
                   Open(draft, O_WRONLY | O_CREAT | O_EXCL));
  absl::Status status =
      WriteAll(file.get(), SerializeWithChecksum(block), draft);
  if (!status.ok() || rename(draft.c_str(), path.c_str()) != 0)
    unlink(draft.c_str());
  return status;
}

absl::StatusOr<EventBlock> MakeBlock(const Path& log, int64_t number,
                                     const EventBlock& before) {
  ASSIGN_OR_RETURN(const LogPiece piece,
                   ReadCappedLog(log, number * kBlockBytes, kBlockBytes));
  BlockParser parser(before);
  parser.Add(piece.bytes);
  EventBlock block = std::move(parser).Finish();
  SaveBlock(BlockPath(log, number), block)
      .IgnoreError();  // It only saves time.
  return block;
}

}  // namespace

absl::Status ForEachBlock(const Path& log, bool complete,
                          absl::FunctionRef<absl::Status(EventBlock&)> visit) {
  EventBlock block;
  const int64_t full_blocks = FullBlocksOf(log);
  for (int64_t number = 0; number < full_blocks; ++number) {
    std::optional<EventBlock> next = LoadBlock(log, number);
    if (!next) {
      ASSIGN_OR_RETURN(next, MakeBlock(log, number, block));
    }
    block = *std::move(next);
    RETURN_IF_ERROR(visit(block));
  }
  // No further than this, or a job that logs without end would keep us here.
  const int64_t end = CappedLogEnd(log);
  for (int64_t offset = full_blocks * kBlockBytes; offset < end;) {
    ASSIGN_OR_RETURN(const LogPiece piece,
                     ReadCappedLog(log, offset, kBlockBytes));
    BlockParser parser(block);
    if (piece.offset != offset) parser.Skip(piece.offset - offset);
    parser.Add(piece.bytes);
    offset = piece.bytes.empty() ? end : piece.offset + std::ssize(piece.bytes);
    block = std::move(parser).Finish();
    RETURN_IF_ERROR(visit(block));
  }
  BlockParser parser(block);
  parser.EndLine(complete);
  block = std::move(parser).Finish();
  return visit(block);
}

absl::Status IndexNewBlocks(const Path& log, int64_t old_end, int64_t end) {
  if (old_end / kBlockBytes >= end / kBlockBytes) return absl::OkStatus();
  const int64_t full_blocks = FullBlocksOf(log);
  int64_t number = old_end / kBlockBytes;
  if (number >= full_blocks) return absl::OkStatus();
  std::optional<EventBlock> before;
  while (number > 0 && !(before = LoadBlock(log, number - 1))) --number;
  for (EventBlock block = before.value_or(EventBlock()); number < full_blocks;
       ++number) {
    ASSIGN_OR_RETURN(block, MakeBlock(log, number, block));
  }
  return absl::OkStatus();
}

}  // namespace muster::scheduler
