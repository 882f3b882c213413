#ifndef MUSTER_AGENT_SAVES_REST_DETECTOR_H_
#define MUSTER_AGENT_SAVES_REST_DETECTOR_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "agent/saves/file_kinds.h"
#include "common/files/entries.h"

namespace muster::agent {

// How a task's processes have ended, which says what became of their writing.
enum class Ending : uint8_t {
  kNotYet,
  kKilled,  // At any instant.
  kFailed,  // By their own exit, though perhaps after a child was killed.
  kClean,
};

// What a change means for the job's saves.
enum class Weight : uint8_t {
  kBackground,  // A log, or a stream of files: saved as it is, now and then.
  kMinor,       // Small and often rewritten, so no other node waits for it.
  kMajor,
  kProgress,  // It looks like a checkpoint.
};

// Decides which of a task's changed files are at rest, and so can be saved
// without half a checkpoint. docs/interruptions.md has the rules. It does no
// I/O of its own.
class RestDetector {
 public:
  struct Moment {
    absl::Time now;
    Ending ending = Ending::kNotYet;
    // The job has committed a checkpoint at this time.
    absl::Time vouched_until = absl::InfinitePast();
  };
  struct Admitted {
    const LocalFile* file = nullptr;
    Weight weight = Weight::kMajor;
    bool is_log = false;
  };
  struct Decision {
    std::vector<Admitted> admitted;
    Weight heaviest_held = Weight::kBackground;
    // The file that has been in writing for the longest, if any.
    std::string busy;
    absl::Time busy_since;
  };

  RestDetector(const Entries& saved,
               std::function<Probe(const LocalFile&)> probe);

  // `changes` are all that differ from what is saved. One that was removed has
  // no mode.
  Decision Decide(std::span<const LocalFile> changes, const Moment& moment);

  // For one that was admitted.
  void NoteSaved(const LocalFile& file);

 private:
  // The versions of a file, or the same file of numbered checkpoints.
  struct Series {
    absl::Time changed = absl::InfinitePast();
    absl::Time saved_time = absl::InfinitePast();  // When that was written.
    int64_t saved_bytes = 0;
    int unsaved_versions = 0;
    absl::Time unsaved_since = absl::InfiniteFuture();
    int64_t last_look = 0;
    int looks_in_a_row = 0;
  };
  // New files of one kind in one folder.
  struct Stream {
    absl::Time since = absl::InfinitePast();
    absl::Time changed = absl::InfinitePast();
    int files = 0;
  };
  using Siblings = std::map<std::string, Series>;
  struct Trace {
    LocalFile file;
    Probe probe;
    Unit unit;
    bool is_checkpoint = false;
    bool is_log = false;
    bool is_bystander = false;
    int64_t first_bytes = 0;  // Of this version.
    Siblings* siblings = nullptr;
    Series* series = nullptr;
    Stream* stream = nullptr;
    absl::Time begun;  // When the writing of this version was first seen.
    absl::Time changed;
    absl::Time unsaved_since = absl::InfiniteFuture();
    absl::Duration rest;  // The pause that it must be followed by.
  };
  struct Pause {
    absl::Time end;
    absl::Duration length;
  };
  enum class State : uint8_t { kAtRest, kInBackground, kSkipped, kBusy };

  Trace& TraceOf(const LocalFile& file);
  // Returns whether it begins a new version.
  bool Observe(Trace& trace, const LocalFile& file, const Moment& moment);
  void BeginVersion(Trace& trace);
  State StateOf(const Trace& trace, const Moment& moment) const;
  static void MarkBystanders(std::span<Trace* const> traces);
  static bool GrowsFast(const Trace& trace);
  static bool IsStreaming(const Trace& trace);
  static absl::Duration WaitForFollowers(const Trace& trace);
  static Weight WeightOf(const Trace& trace);

  const std::function<Probe(const LocalFile&)> probe_;
  std::map<std::string, Trace> traces_;     // By path.
  std::map<std::string, Siblings> series_;  // By the series of their unit.
  std::map<std::string, Stream> streams_;
  std::vector<std::string> unsaved_;  // The paths of the last look.
  std::deque<Pause> pauses_;
  absl::Time last_activity_ = absl::InfinitePast();
  absl::Time last_look_time_ = absl::InfinitePast();
  int64_t looks_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_REST_DETECTOR_H_
