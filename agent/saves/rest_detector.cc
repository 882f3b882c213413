#include "agent/saves/rest_detector.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kRest = absl::Seconds(1);
// What is written again within this never rests that long. It rests for this
// part of the longest pause that it makes, or not at all if every look finds it
// changed.
constexpr absl::Duration kRapid = absl::Seconds(2);
constexpr double kPartOfPause = 0.7;
constexpr int kLooksOfRestless = 10;
// For how long a file that is being written holds others back.
constexpr absl::Duration kCheckpointTimeout = absl::Minutes(10);
constexpr absl::Duration kOpenFileTimeout = absl::Seconds(10);
constexpr absl::Duration kUnrelatedFileTimeout = absl::Seconds(3);
constexpr absl::Duration kLongestLag = absl::Seconds(30);
constexpr size_t kMostSiblingsCompared = 256;
constexpr int64_t kSmallBytes = 64 * kKiB;
constexpr double kFastBytesASecond = kMiB;

bool IsRemoved(const LocalFile& file) { return file.mode == 0; }

bool IsText(std::string_view head) {
  return !absl::StrContains(head, '\0') &&
         head.find_first_of("\r\n") != std::string_view::npos;
}

bool IsSameVersion(const LocalFile& a, const LocalFile& b) {
  return a.inode == b.inode && a.size_bytes == b.size_bytes &&
         a.modified_ns == b.modified_ns && a.mode == b.mode;
}

// By the time of its content, since a hard link to it changes the other.
bool IsVouchedFor(const LocalFile& file, const RestDetector::Moment& moment) {
  return absl::FromUnixNanos(IsRemoved(file)
                                 ? file.changed_ns
                                 : file.modified_ns) <= moment.vouched_until;
}

std::string StreamOf(const std::string& path) {
  return absl::StrCat(Path(path).parent_path().native(), "/*",
                      Path(path).extension().native());
}

}  // namespace

RestDetector::RestDetector(const Entries& saved,
                           std::function<Probe(const LocalFile&)> probe)
    : probe_(std::move(probe)) {
  for (const auto& [path, entry] : saved) {
    if (entry.kind() != muster::v1::FILE_KIND_REGULAR ||
        !LooksLikeCheckpoint(path) || HasNameOfLog(path))
      continue;
    Series& series = series_[SeriesOf(UnitOf(path).folder)][SeriesOf(path)];
    if (const absl::Time time = absl::FromUnixNanos(entry.modified_ns());
        time > series.saved_time)
      series = {.saved_time = time, .saved_bytes = entry.size_bytes()};
  }
}

RestDetector::Decision RestDetector::Decide(std::span<const LocalFile> changes,
                                            const Moment& moment) {
  ++looks_;
  std::vector<Trace*> traces;
  std::vector<Trace*> begun;
  absl::Time first_activity = absl::InfiniteFuture();
  absl::Time last_activity = last_activity_;
  for (const LocalFile& file : changes) {
    Trace& trace = *traces.emplace_back(&TraceOf(file));
    const absl::Time before = trace.changed;
    if (Observe(trace, file, moment)) begun.push_back(&trace);
    if (trace.changed == before || trace.is_log || IsStreaming(trace)) continue;
    first_activity = std::min(
        first_activity, trace.probe.is_open ? last_look_time_ : trace.changed);
    last_activity = std::max(last_activity, trace.changed);
  }
  if (first_activity != absl::InfiniteFuture() &&
      first_activity > last_activity_)
    pauses_.push_back({first_activity, first_activity - last_activity_});
  while (!pauses_.empty() && pauses_.front().end < moment.now - 2 * kRapid)
    pauses_.pop_front();
  last_activity_ = last_activity;
  last_look_time_ = moment.now;
  std::ranges::sort(begun, {}, &Trace::changed);
  for (Trace* trace : begun) BeginVersion(*trace);
  for (Trace* trace : traces)
    trace->series->changed = std::max(trace->series->changed, trace->changed);

  MarkBystanders(traces);

  Decision decision;
  std::vector<State> states;
  // By folder: the heaviest file that is being written there.
  std::map<std::string_view, Weight> busy;
  Weight heaviest_busy = Weight::kBackground;
  for (const Trace* trace : traces) {
    if (states.emplace_back(StateOf(*trace, moment)) != State::kBusy) continue;
    Weight& weight = busy[trace->unit.folder];
    weight = std::max(weight, WeightOf(*trace));
    heaviest_busy = std::max(heaviest_busy, weight);
    if (!IsRemoved(trace->file) &&
        (decision.busy.empty() || trace->begun < decision.busy_since)) {
      decision.busy = trace->file.path;
      decision.busy_since = trace->begun;
    }
  }
  const auto must_wait = [&](const Trace& trace) {
    if (IsVouchedFor(trace.file, moment)) return false;
    const Weight weight = WeightOf(trace);
    const Weight matters = std::min(weight, Weight::kMajor);
    const absl::Duration waited = moment.now - trace.unsaved_since;
    // A small file may be the checkpoint's step counter, or a mere heartbeat.
    if (const auto own = busy.find(trace.unit.folder);
        own != busy.end() &&
        (own->second >= matters || waited < kUnrelatedFileTimeout))
      return true;
    // A numbered checkpoint is whole by itself, but must not go before the next
    // is.
    if (trace.unit.is_numbered && !IsRemoved(trace.file)) return false;
    return heaviest_busy >= matters &&
           waited < (std::min(weight, heaviest_busy) == Weight::kProgress
                         ? kCheckpointTimeout
                         : kUnrelatedFileTimeout);
  };

  for (size_t i = 0; i < traces.size(); ++i) {
    const Trace& trace = *traces[i];
    if (states[i] == State::kInBackground) {
      decision.admitted.push_back(
          {&changes[i], Weight::kBackground, trace.is_log});
    } else if (states[i] == State::kAtRest && !must_wait(trace)) {
      decision.admitted.push_back({&changes[i], WeightOf(trace)});
    } else if (states[i] != State::kSkipped) {
      decision.heaviest_held =
          std::max(decision.heaviest_held, WeightOf(trace));
    }
  }
  // Temporary files come and go without ever being saved.
  std::set<const Trace*> present(traces.begin(), traces.end());
  for (const std::string& path : std::exchange(unsaved_, {})) {
    const auto trace = traces_.find(path);
    if (trace != traces_.end() && !present.contains(&trace->second) &&
        trace->second.unsaved_since != absl::InfiniteFuture())
      traces_.erase(trace);
  }
  for (const LocalFile& file : changes) unsaved_.push_back(file.path);
  return decision;
}

void RestDetector::NoteSaved(const LocalFile& file) {
  if (IsRemoved(file)) {
    traces_.erase(file.path);
    return;
  }
  Trace& trace = TraceOf(file);
  trace.unsaved_since = absl::InfiniteFuture();
  Series& series = *trace.series;
  series.unsaved_versions = 0;
  series.unsaved_since = absl::InfiniteFuture();
  if (const absl::Time time = absl::FromUnixNanos(file.modified_ns);
      trace.is_checkpoint && !trace.is_log && time >= series.saved_time) {
    series.saved_time = time;
    series.saved_bytes = file.size_bytes;
  }
}

RestDetector::Trace& RestDetector::TraceOf(const LocalFile& file) {
  const auto [entry, is_new] = traces_.try_emplace(file.path);
  Trace& trace = entry->second;
  if (!is_new) return trace;
  trace.unit = UnitOf(file.path);
  trace.is_checkpoint = LooksLikeCheckpoint(file.path);
  trace.siblings = &series_[SeriesOf(trace.unit.folder)];
  trace.series = &(*trace.siblings)[SeriesOf(file.path)];
  trace.changed = absl::InfinitePast();
  return trace;
}

bool RestDetector::Observe(Trace& trace, const LocalFile& file,
                           const Moment& moment) {
  const bool is_first = trace.changed == absl::InfinitePast();
  const absl::Time changed =
      std::min(moment.now, absl::FromUnixNanos(file.changed_ns));
  if (!is_first && IsSameVersion(trace.file, file)) {
    trace.unsaved_since = std::min(trace.unsaved_since, moment.now);
    // What was open at the end was closed by its writer's death.
    if (!trace.probe.is_open || moment.ending != Ending::kNotYet) return false;
    trace.probe = probe_(file);
    if (!trace.probe.is_open)
      trace.changed = std::max(trace.changed, last_look_time_);
    return false;
  }
  Probe probe = file.IsRegular() ? probe_(file) : Probe();
  // Its writer's death may be what has closed it.
  probe.is_open |= moment.ending != Ending::kNotYet && trace.probe.is_open &&
                   !probe.shows_its_end;
  const bool has_grown = !is_first && file.inode == trace.file.inode &&
                         file.size_bytes > trace.file.size_bytes;
  const bool goes_on =
      trace.probe.is_open || (has_grown && changed - trace.changed < kRest);
  const bool was_appended_to =
      (has_grown ||
       (trace.is_log && file.size_bytes == trace.file.size_bytes)) &&
      IsText(trace.probe.head) && probe.head.starts_with(trace.probe.head) &&
      !HoldsTensors(file.path) && !file.path.ends_with(".json");
  // A table that is written once may belong to a numbered checkpoint.
  trace.is_log =
      was_appended_to ||
      (HasNameOfLog(file.path) &&
       (!trace.unit.is_numbered || probe.is_open || trace.is_log || has_grown));
  trace.file = file;
  trace.probe = std::move(probe);
  trace.changed = changed;
  trace.unsaved_since = std::min(trace.unsaved_since, changed);
  if (IsRemoved(file)) {
    trace.rest = is_first ? kRest : trace.rest;
    return false;
  }
  if (is_first && !trace.is_log) {
    Stream& stream = *(trace.stream = &streams_[StreamOf(file.path)]);
    if (changed - stream.changed > kRapid) stream = {.since = changed};
    stream.changed = std::max(stream.changed, changed);
    ++stream.files;
  }
  if (!is_first && !goes_on) trace.stream = nullptr;
  return !goes_on;
}

void RestDetector::BeginVersion(Trace& trace) {
  Series& series = *trace.series;
  trace.begun = trace.changed;
  trace.first_bytes = trace.file.size_bytes;
  trace.is_bystander = false;
  if (series.unsaved_versions++ == 0) series.unsaved_since = trace.changed;
  if (series.last_look != looks_)
    series.looks_in_a_row =
        series.last_look + 1 == looks_ ? series.looks_in_a_row + 1 : 1;
  series.last_look = looks_;
  absl::Duration longest;
  for (const Pause& pause : pauses_) {
    if (pause.end > series.changed) longest = std::max(longest, pause.length);
  }
  trace.rest = kRest;
  if (trace.changed - series.changed < kRapid)
    trace.rest = series.looks_in_a_row >= kLooksOfRestless
                     ? absl::ZeroDuration()
                     : std::min(kRest, kPartOfPause * longest);
}

RestDetector::State RestDetector::StateOf(const Trace& trace,
                                          const Moment& moment) const {
  const LocalFile& file = trace.file;
  if (IsIncompleteMarker(file.path))
    return moment.now - trace.begun < kCheckpointTimeout ? State::kBusy
                                                         : State::kSkipped;
  if (trace.is_log || (IsRemoved(file) && !trace.is_checkpoint))
    return State::kInBackground;
  if (moment.ending == Ending::kClean) return State::kAtRest;
  const absl::Duration age = moment.now - trace.changed;
  if (IsStreaming(trace))
    return trace.probe.is_open ||
                   (moment.ending == Ending::kKilled && age < kRest)
               ? State::kSkipped
               : State::kInBackground;
  if (IsRemoved(file))
    return moment.ending != Ending::kFailed && age < trace.rest
               ? State::kBusy
               : State::kAtRest;

  const int64_t before = trace.series->saved_bytes;
  const bool has_shrunk =
      file.IsRegular() && before > 0 &&
      (file.size_bytes == 0 ||
       (before >= 4 * kKiB && file.size_bytes < before / 10 * 9));
  const bool is_unfinished =
      trace.probe.is_cut_short ||
      (trace.probe.is_open &&
       (moment.ending != Ending::kFailed || trace.is_checkpoint)) ||
      (moment.ending != Ending::kNotYet && has_shrunk && age < kLongestLag);
  if (!is_unfinished && IsVouchedFor(trace.file, moment)) return State::kAtRest;
  const absl::Duration wait = WaitForFollowers(trace);
  const bool rests =
      moment.ending == Ending::kFailed && wait == absl::ZeroDuration();
  if (!is_unfinished && (rests || age >= trace.rest + wait))
    return State::kAtRest;

  if (trace.changed == trace.begun && !is_unfinished) return State::kBusy;
  const bool is_half =
      has_shrunk || trace.probe.is_cut_short ||
      (trace.is_checkpoint && SeriesOf(file.path) != file.path);
  const absl::Duration patience =
      is_half || GrowsFast(trace) ? kCheckpointTimeout : kOpenFileTimeout;
  if (!trace.is_bystander && !StaysOpen(file.path) &&
      moment.now - trace.begun < patience)
    return State::kBusy;
  // An array may be mapped into memory for good, but a model is of use only
  // whole.
  return is_half || (HoldsTensors(file.path) && !file.path.ends_with(".npy"))
             ? State::kSkipped
             : State::kInBackground;
}

// A file that stays open from one checkpoint to the next belongs to neither.
void RestDetector::MarkBystanders(std::span<Trace* const> traces) {
  absl::Time first_checkpoint = absl::InfinitePast();
  for (const Trace* trace : traces) {
    if (const absl::Time first = trace->series->unsaved_since + kRest;
        trace->is_checkpoint && !trace->is_log && trace->begun > first)
      first_checkpoint = std::max(first_checkpoint, first);
  }
  for (Trace* trace : traces)
    trace->is_bystander |= trace->probe.is_open &&
                           trace->begun <= first_checkpoint &&
                           !GrowsFast(*trace);
}

bool RestDetector::GrowsFast(const Trace& trace) {
  return static_cast<double>(trace.file.size_bytes - trace.first_bytes) >
         kFastBytesASecond * absl::ToDoubleSeconds(trace.changed - trace.begun);
}

bool RestDetector::IsStreaming(const Trace& trace) {
  if (trace.stream == nullptr) return false;
  const absl::Duration length = trace.stream->changed - trace.stream->since;
  // These could yet be the shards of one checkpoint.
  return trace.unit.is_numbered || HoldsTensors(trace.file.path) ||
                 LooksLikeShard(trace.file.path)
             ? trace.stream->files >= 64 && length >= absl::Minutes(1)
             : trace.stream->files >= 8 && length >= absl::Seconds(5);
}

// A checkpoint's files come in the same order each time, with pauses that can
// be longer than a rest. So wait for those that followed this one last time.
absl::Duration RestDetector::WaitForFollowers(const Trace& trace) {
  const Series& own = *trace.series;
  if (own.saved_time == absl::InfinitePast() || own.unsaved_versions > 2 ||
      trace.siblings->size() > kMostSiblingsCompared)
    return absl::ZeroDuration();
  // One that came later than this was written on its own schedule.
  const absl::Duration window =
      std::min(kLongestLag, (trace.changed - own.saved_time) / 3);
  absl::Duration longest;
  for (const auto& [name, other] : *trace.siblings) {
    if (const absl::Duration lag = other.saved_time - own.saved_time;
        lag <= window && other.changed < trace.changed)
      longest = std::max(longest, lag);
  }
  return 2 * longest;
}

Weight RestDetector::WeightOf(const Trace& trace) {
  if (trace.is_checkpoint) return Weight::kProgress;
  return trace.rest < kRest && trace.file.size_bytes < kSmallBytes
             ? Weight::kMinor
             : Weight::kMajor;
}

}  // namespace muster::agent
