#include "agent/saves/file_kinds.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/units.h"
#include "common/files/entries.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr int64_t kHeadBytes = 256;
// Its last record may be followed by a comment of up to 64 KiB.
constexpr int64_t kZipTailBytes = 65 * kKiB;
constexpr int64_t kLongestSafetensorsHeader = 16 * kMiB;

bool EndsWithAny(std::string_view path, Words suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) {
    return absl::EndsWithIgnoreCase(path, suffix);
  });
}

bool ContainsAny(std::string_view path, Words words) {
  const std::string lower = absl::AsciiStrToLower(path);
  return std::ranges::any_of(words, [&](std::string_view word) {
    return absl::StrContains(lower, word);
  });
}

std::string_view NameOf(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool SpeaksOfCheckpoints(std::string_view path) {
  return ContainsAny(path, {"checkpoint", "ckpt"});
}

// `path` ends with the name in question.
bool IsNumberedCheckpoint(std::string_view path, bool is_folder) {
  const std::string name = absl::AsciiStrToLower(NameOf(path));
  if (std::ranges::none_of(name, absl::ascii_isdigit)) return false;
  if (!is_folder)
    return (SpeaksOfCheckpoints(name) ||
            ContainsAny(name, {"step", "epoch", "iter"})) &&
           !LooksLikeShard(name);
  // A folder with any other word, such as lr3-epoch10, may be a whole run.
  const std::vector<std::string_view> words = absl::StrSplit(
      name, absl::ByAnyChar("0123456789-_=."), absl::SkipEmpty());
  if (words.empty())
    return SpeaksOfCheckpoints(NameOf(path.substr(0, path.rfind('/'))));
  constexpr std::array<std::string_view, 8> kWords = {
      "checkpoint", "ckpt",      "step",   "epoch",
      "iter",       "iteration", "global", "tmp"};
  return std::ranges::all_of(words, [&](std::string_view word) {
    return std::ranges::count(kWords, word) > 0;
  });
}

bool IsZipCutShort(int fd, const LocalFile& file) {
  return !absl::StrContains(
      ReadAt(fd, std::max<int64_t>(0, file.size_bytes - kZipTailBytes),
             kZipTailBytes, file.source)
          .value_or(""),
      "PK\x05\x06");
}

// The file is a header's length, that header in JSON, and the tensors.
bool IsSafetensorsCutShort(int fd, const LocalFile& file,
                           std::string_view head) {
  int64_t length = 0;
  if (head.size() < sizeof(length)) return true;
  std::memcpy(&length, head.data(), sizeof(length));
  if (length < 0 || length > kLongestSafetensorsHeader) return false;
  const int64_t data_bytes = file.size_bytes - int64_t{sizeof(length)} - length;
  if (data_bytes < 0) return true;
  const nlohmann::json header = nlohmann::json::parse(
      ReadAt(fd, sizeof(length), length, file.source).value_or(""),
      /*cb=*/nullptr, /*allow_exceptions=*/false);
  return header.is_object() &&
         std::ranges::any_of(header, [&](const nlohmann::json& tensor) {
           const auto offsets = tensor.find("data_offsets");
           return offsets != tensor.end() && offsets->is_array() &&
                  offsets->size() == 2 && offsets->back().is_number() &&
                  offsets->back() > data_bytes;
         });
}

// Linux refuses a read lease while any process can write to the file.
bool IsOpenForWriting(int fd) {
  // A writer that came just now would otherwise send us a deadly SIGIO.
  fcntl(fd, F_SETSIG, SIGURG);
  if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return false;
}

}  // namespace

bool HoldsTensors(std::string_view path) {
  return EndsWithAny(
      path, {".pt", ".pth", ".ckpt", ".bin", ".safetensors", ".distcp", ".pkl",
             ".pickle", ".npz", ".npy", ".msgpack", ".keras", ".joblib",
             ".pth.tar", ".nemo"});
}

bool LooksLikeCheckpoint(std::string_view path) {
  if (HoldsTensors(path) || UnitOf(path).is_numbered) return true;
  if (StaysOpen(path)) return false;
  // Scripts write these anew at every start.
  if (ContainsAny(NameOf(path), {"config", "args", "params", "settings"}) ||
      EndsWithAny(path, {".yaml", ".yml", ".toml", ".py", ".md"}))
    return false;
  return SpeaksOfCheckpoints(path) ||
         ContainsAny(NameOf(path), {"model", "weights", "optim", "state",
                                    "snapshot", "last", "best"});
}

bool LooksLikeShard(std::string_view path) {
  return ContainsAny(NameOf(path), {"shard", "rank", "part", "-of-"});
}

bool HasNameOfLog(std::string_view path) {
  return EndsWithAny(path, {".log", ".out", ".err", ".csv", ".tsv", ".jsonl",
                            ".ndjson", ".wandb"}) ||
         absl::StrContains(NameOf(path), "tfevents");
}

bool StaysOpen(std::string_view path) {
  return EndsWithAny(path, {".lock", ".pid", ".db", ".sqlite", ".sqlite3",
                            "-wal", "-shm", "-journal"});
}

bool IsIncompleteMarker(std::string_view path) {
  return absl::StrContains(path, "/.muster-incomplete-");
}

std::string SeriesOf(std::string_view path) {
  std::vector<std::string> names = absl::StrSplit(path, '/');
  size_t start = 0;
  for (std::string& name : names) {
    start += name.size() + 1;
    if (IsNumberedCheckpoint(path.substr(0, start - 1),
                             /*is_folder=*/&name != &names.back()))
      name = WithoutNumbers(name);
  }
  return absl::StrJoin(names, "/");
}

Unit UnitOf(std::string_view path) {
  size_t start = 0;
  for (size_t end = 0; (end = path.find('/', start)) != std::string_view::npos;
       start = end + 1) {
    if (IsNumberedCheckpoint(path.substr(0, end),
                             /*is_folder=*/true))
      return {.folder = std::string(path.substr(0, end + 1)),
              .is_numbered = true};
  }
  return {.folder = std::string(path.substr(0, start))};
}

Probe ProbeFile(const LocalFile& file) {
  const absl::StatusOr<UniqueFd> opened = OpenRegularFile(file.source);
  if (!opened.ok()) return {};
  const int fd = opened->get();
  Probe probe = {.is_open = IsOpenForWriting(fd),
                 .head = ReadAt(fd, 0, kHeadBytes, file.source).value_or("")};
  if (probe.is_open) return probe;
  probe.shows_its_end = file.path.ends_with(".safetensors") ||
                        probe.head.starts_with("PK\x03\x04");
  if (probe.shows_its_end)
    probe.is_cut_short = probe.head.starts_with("PK\x03\x04")
                             ? IsZipCutShort(fd, file)
                             : IsSafetensorsCutShort(fd, file, probe.head);
  return probe;
}

}  // namespace muster::agent
