#ifndef MUSTER_AGENT_SAVES_SAVER_H_
#define MUSTER_AGENT_SAVES_SAVER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/saves/part_builder.h"
#include "agent/saves/rest_detector.h"
#include "agent/saves/scanner.h"
#include "agent/tasks/node_context.h"
#include "common/base/secrets.h"

namespace muster::agent {

// Saves what a task writes: while it runs, on a thread of its own, and once
// more when it has exited. SetRound, Halt and Abandon may come from any thread.
class Saver {
 public:
  Saver(const NodeContext& node, wire::Assignment assignment,
        const TaskDirectory& directory);
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;
  ~Saver() { Stop(); }

  // Files that hold one are marked. Call it before all else.
  void SetSecrets(SecretFinder secrets) { secrets_ = std::move(secrets); }

  void Start(const Launch& launch);
  void SetRound(int64_t round);
  // Its processes are ending, so only SaveLast can judge what they leave.
  void Halt();
  // The task was given up, so it has no say in the job's saves any more.
  void Abandon();
  std::vector<std::string> TakeNotes();

  // These are for a task that has exited, in this order. They are UNAVAILABLE
  // if they should be tried again.
  absl::Status SaveLast(const Progress& progress);
  // Stores all that it left, half written or not, and returns the digest of its
  // outputs.
  absl::StatusOr<std::string> StoreOutputs();
  // The files that the scheduler has.
  const Entries& stored() const { return builder_->entries(); }

 private:
  void Open();
  void Run();
  void Stop();
  // Returns the pause before the next one.
  absl::Duration Step();
  // Takes what is at rest, and returns the heaviest change that is not.
  Weight Look(RestDetector::Moment moment, bool with_background);
  void TellOfWait(const RestDetector::Decision& decision,
                  const RestDetector::Moment& moment);
  void TakeCheckpoint();
  void NoteChange(Weight weight);
  absl::Status Send();
  absl::StatusOr<std::string> Upload();
  void AddNote(std::string note);
  bool IsAbandoned() const;

  const NodeContext& node_;
  const wire::Assignment assignment_;
  const TaskDirectory& directory_;
  Path seen_as_;
  std::thread thread_;

  // The thread's while it runs.
  std::optional<Scanner> scanner_;
  std::optional<RestDetector> detector_;
  SecretFinder secrets_;
  std::optional<PartBuilder> builder_;
  wire::SaveRecord record_;
  wire::OfferPartRequest offer_;  // The next one.
  std::optional<Weight> unsent_;  // The heaviest change since the last upload.
  bool offer_is_due_ = false;
  bool has_failed_ = false;  // To send.
  bool has_told_of_wait_ = false;
  bool has_looked_last_ = false;
  bool has_taken_rest_ = false;
  absl::Duration look_cost_;
  absl::Time last_send_ = absl::InfinitePast();
  absl::Duration send_cost_;
  absl::Time last_activity_ = absl::InfinitePast();

  mutable absl::Mutex mutex_;
  int64_t round_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_woken_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_stopped_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_abandoned_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::string> notes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_SAVER_H_
