#include "agent/curves/curve_importer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <fstream>
#include <functional>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/supervisor/process_tree.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

constexpr absl::Duration kSearchInterval = absl::Milliseconds(400);
// In a large folder, searching takes at most one part in this many of a core.
constexpr int kPausePerSearch = 100;
constexpr absl::Duration kLongestTurn = absl::Milliseconds(100);
constexpr std::chrono::milliseconds kQuickSearch(20);
constexpr size_t kMostLogs = 10'000;
// These keep a line below kMaxEventLineBytes.
constexpr size_t kPointsInALine = 4000;
constexpr size_t kLongestName = 1024;
constexpr size_t kLongestParam = 16 * kKiB;
// Goes on with a path's digest, and then the number of its records.
constexpr std::string_view kProgressLine = R"({"metrics":{},"muster_read":")";

std::string KeyOf(const Path& path) {
  return DigestOf(path.native()).substr(0, 16);
}

std::string QuotedName(std::string_view name) {
  return nlohmann::json(name.substr(0, kLongestName))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Number>
void AppendArray(std::span<const Number> numbers, std::string& text) {
  text += '[';
  for (const Number number : numbers) {
    std::array<char, 32> digits;
    if (std::isfinite(number)) {
      text.append(digits.data(),
                  std::to_chars(digits.begin(), digits.end(), number).ptr);
    } else {
      absl::StrAppend(&text, "\"", ExactNumber(static_cast<double>(number)),
                      "\"");
    }
    text += ',';
  }
  text.back() = ']';
}

bool EndsWithinALine(int file) {
  const off_t size = lseek(file, 0, SEEK_END);
  return size > 0 && ReadAt(file, size - 1, 1, "").value_or("\n") != "\n";
}

std::unique_ptr<LogReader> ReaderOf(LogFormat format) {
  if (format == LogFormat::kTensorBoard) return MakeTensorBoardReader();
  return format == LogFormat::kHparams ? MakeHparamsReader()
                                       : MakeCsvLogReader();
}

}  // namespace

CurveImporter::CurveImporter(const TaskDirectory& directory,
                             const Launch& launch, Path shared_folder,
                             bool adopted)
    : directory_(directory),
      shared_folder_(std::move(shared_folder)),
      first_rank_(launch.processes.empty() ? 0 : launch.processes.front().rank),
      ranks_(std::max(static_cast<int>(launch.processes.size()), 1)),
      next_search_(SteadyNow() + kSearchInterval) {
  if (adopted) RecallProgress();
}

void CurveImporter::RecallProgress() {
  const ActingAs owner(directory_.owner());
  if (!OpenRegularFile(directory_.Events()).ok()) return;
  std::ifstream events(directory_.Events());
  for (std::string line; std::getline(events, line);) {
    std::string_view rest = line;
    if (!absl::ConsumePrefix(&rest, kProgressLine)) continue;
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(rest, absl::ByAnyChar(" \""));
    taken_before_[parts.first] =
        ParseInteger(parts.second, 0, INT64_MAX).value_or(0);
  }
}

bool CurveImporter::ImportSome() {
  if (!search_.valid() && SteadyNow() >= next_search_) {
    // Apart, since a vast or hung folder must not delay the task's reports.
    std::packaged_task<Findings()> search(
        std::bind_front(&CurveImporter::Search, directory_, shared_folder_));
    search_ = search.get_future();
    std::thread(std::move(search)).detach();
    search_.wait_for(kQuickSearch);
  }
  if (search_.valid() &&
      search_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    Admit(search_.get());
  return ReadLogs(SteadyNow() + kLongestTurn);
}

void CurveImporter::ImportRest() {
  Admit(Search(directory_, /*shared_folder=*/""));
  ReadLogs(absl::InfiniteFuture());
}

CurveImporter::Findings CurveImporter::Search(const TaskDirectory& directory,
                                              const Path& shared_folder) {
  const ActingAs owner(directory.owner());
  const absl::Time start = SteadyNow();
  Findings findings = {.own = FindLogs(directory.Work(), /*shared=*/false)};
  std::ranges::move(FindLogs(directory.Checkpoints(), /*shared=*/false),
                    std::back_inserter(findings.own));
  if (!shared_folder.empty())
    findings.shared = FindLogs(shared_folder, /*shared=*/true);
  findings.next_search =
      start +
      std::max(kSearchInterval, kPausePerSearch * (SteadyNow() - start));
  return findings;
}

void CurveImporter::Admit(const Findings& findings) {
  Admit(findings.own, /*shared=*/false);
  Admit(findings.shared, /*shared=*/true);
  next_search_ = findings.next_search;
}

void CurveImporter::Admit(const std::vector<FoundLog>& logs, bool shared) {
  const int64_t start_ns = absl::ToUnixNanos(directory_.StartTime());
  const ActingAs owner(directory_.owner());
  for (const FoundLog& found : logs) {
    if (logs_.contains(found.path) || logs_.size() >= kMostLogs) continue;
    // The snapshot and earlier attempts have left the older ones.
    const LocalFile file = Inspect(found.path, "").value_or(LocalFile());
    if (std::min(file.modified_ns, file.changed_ns) < start_ns) continue;
    const std::optional<int> rank = RankOf(found, shared);
    if (!rank) continue;
    Log& log = logs_[found.path] = {ReaderOf(found.format),
                                    found.format == LogFormat::kTensorBoard
                                        ? EventOrigin::kTensorBoard
                                        : EventOrigin::kLightning,
                                    *rank};
    if (const auto before = taken_before_.find(KeyOf(found.path));
        before != taken_before_.end())
      log.reader->set_taken(before->second);
  }
}

std::optional<int> CurveImporter::RankOf(const FoundLog& found, bool shared) {
  const std::optional<pid_t> writer = WriterOf(found.path);
  if (!writer) return shared ? std::nullopt : std::optional(first_rank_);
  if (ranks_of_writers_.contains(*writer)) return ranks_of_writers_[*writer];
  bool is_ours = false;
  std::optional<int> rank;
  const std::string variables =
      ReadFile(absl::StrCat("/proc/", *writer, "/environ"), 4 * kMiB)
          .value_or("");
  for (std::string_view entry : absl::StrSplit(variables, '\0')) {
    is_ours |= entry == absl::StrCat(kTaskMarkerVariable, "=",
                                     directory_.root().native());
    if (int number = 0;
        (absl::ConsumePrefix(&entry, "RANK=") ||
         absl::ConsumePrefix(&entry, "OMPI_COMM_WORLD_RANK=") ||
         absl::ConsumePrefix(&entry, "PMI_RANK=") ||
         (!rank && absl::ConsumePrefix(&entry, "SLURM_PROCID="))) &&
        absl::SimpleAtoi(entry, &number) && number >= 0)
      rank = number;
  }
  if (!is_ours && shared) return std::nullopt;
  // For a writer that is gone, the order of their pids is the best guess.
  return ranks_of_writers_[*writer] =
             is_ours
                 ? rank.value_or(first_rank_)
                 : first_rank_ +
                       (static_cast<int>(ranks_of_writers_.size()) % ranks_);
}

bool CurveImporter::ReadLogs(absl::Time deadline) {
  if (logs_.empty()) return false;
  const ActingAs owner(directory_.owner());
  for (auto& [path, log] : logs_) {
    const LocalFile now = Inspect(path, "").value_or(LocalFile());
    const std::pair version(now.size_bytes, now.modified_ns);
    if (version == log.version) continue;
    const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
    const absl::StatusOr<UniqueFd> events =
        Open(directory_.Events(), O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
    if (!file.ok() || !events.ok()) continue;
    if (EndsWithinALine(events->get())) {
      // The job writes in pieces, or has died in the middle of one.
      if (deadline != absl::InfiniteFuture()) return false;
      WriteAll(events->get(), "\n", directory_.Events()).IgnoreError();
    }
    for (LoggedValues values; log.reader->ReadSome(file->get(), values);
         values = {}) {
      // In one piece, so that the job's own lines fall between them.
      WriteAll(events->get(), AsLines(values, path, log), directory_.Events())
          .IgnoreError();  // With a full disk, the job loses its own too.
      if (SteadyNow() >= deadline) return true;
    }
    log.version = version;
  }
  return false;
}

std::string CurveImporter::NameOf(const std::string& tag, const Path& file,
                                  const Log& log) {
  const std::string folder = file.parent_path().filename();
  std::string name = tag;
  // As `add_scalars` and Keras lay their files out.
  if (std::string_view part = folder; absl::ConsumePrefix(
          &part, absl::StrReplaceAll(tag, {{"/", "_"}}) + "_")) {
    name = absl::StrCat(tag, "/", part);
  } else if ((folder == "train" || folder == "validation" || folder == "val" ||
              folder == "eval" || folder == "test") &&
             !absl::StrContains(tag, '/')) {
    name = absl::StrCat(folder, "/", tag);
  }
  const auto first = folders_of_names_.try_emplace({log.origin, log.rank, name},
                                                   file.parent_path());
  if (first.first->second == file.parent_path()) return name;
  // From where its path parts from that of the first.
  const Path own = file.parent_path();
  Path prefix;
  for (auto part = std::ranges::mismatch(own, first.first->second).in1;
       part != own.end(); ++part)
    prefix /= *part;
  return absl::StrCat(prefix.empty() ? folder : prefix.native(), "/", tag);
}

std::string CurveImporter::AsLines(const LoggedValues& values, const Path& file,
                                   const Log& log) {
  if (values.series.empty() && values.params.empty()) return "";
  const std::string start =
      absl::StrCat(R"({"muster_origin":)", static_cast<int>(log.origin),
                   R"(,"rank":)", log.rank, ",");
  std::string lines;
  for (const auto& [name, value] : values.params) {
    if (value.size() <= kLongestParam)
      absl::StrAppend(&lines, start, R"("params":{)", QuotedName(name), ":",
                      value, "}}\n");
  }
  for (const auto& [tag, series] : values.series) {
    const std::string name = QuotedName(NameOf(tag, file, log));
    for (size_t first = 0; first < series.steps.size();
         first += kPointsInALine) {
      const size_t count =
          std::min(kPointsInALine, series.steps.size() - first);
      absl::StrAppend(&lines, start, R"("muster_series":{)", name,
                      R"(:{"steps":)");
      AppendArray(std::span(series.steps).subspan(first, count), lines);
      lines += R"(,"values":)";
      AppendArray(std::span(series.values).subspan(first, count), lines);
      lines += "}}}\n";
    }
  }
  absl::StrAppend(&lines, kProgressLine, KeyOf(file), " ", log.reader->taken(),
                  "\"}\n");
  return lines;
}

}  // namespace muster::agent
