#include "agent/saves/saver.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "agent/saves/save_record.h"
#include "agent/tasks/workspace.h"
#include "common/base/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

// Less than a rest, so that no open file goes unseen before a kill.
constexpr absl::Duration kIdleLookInterval = absl::Milliseconds(300);
constexpr absl::Duration kBusyLookInterval = absl::Milliseconds(20);
constexpr absl::Duration kBusyFor = absl::Seconds(2);
// In a large folder, looking takes at most one part in this many of a core.
constexpr int kIdlePausePerLook = 25;
constexpr int kBusyPausePerLook = 5;
constexpr absl::Duration kLongestUsualPause = absl::Seconds(2);
constexpr absl::Duration kWaitWorthANote = absl::Seconds(30);

// A job that writes without pause must not have the node's time go to uploads.
absl::Duration PauseBefore(Weight weight, absl::Duration last_cost) {
  if (weight >= Weight::kMajor)
    return std::min(2 * last_cost, absl::Seconds(2));
  if (weight == Weight::kMinor)
    return std::max(absl::Seconds(1), 20 * last_cost);
  return std::clamp(50 * last_cost, absl::Seconds(3), absl::Minutes(10));
}

Ending EndingOf(const Progress& progress,
                absl::FunctionRef<std::vector<LocalFile>()> changes) {
  using Exit = Progress::Exit;
  if (progress.completed || progress.worst_exit == Exit::kClean ||
      (progress.failure && progress.failure->exit_code == kExitToResume &&
       progress.worst_exit < Exit::kKilled))
    return Ending::kClean;
  // A handler may save, and then die of the signal, as its shell has done.
  const auto followed_signal = [&](const LocalFile& file) {
    return !HasNameOfLog(file.path) && absl::FromUnixNanos(file.changed_ns) >
                                           progress.stop_time - kFileClockLag;
  };
  return progress.worst_exit == Exit::kFailed ||
                 (progress.worst_exit == Exit::kTerminated &&
                  progress.handles_stop &&
                  std::ranges::any_of(changes(), followed_signal))
             ? Ending::kFailed
             : Ending::kKilled;
}

}  // namespace

Saver::Saver(const NodeContext& node, wire::Assignment assignment,
             const TaskDirectory& directory)
    : node_(node),
      assignment_(std::move(assignment)),
      directory_(directory),
      round_(assignment_.save_round()) {}

void Saver::Start(const Launch& launch) {
  seen_as_ = launch.seen_as.empty() ? directory_.root() : Path(launch.seen_as);
  thread_ = std::thread(&Saver::Run, this);
}

void Saver::SetRound(int64_t round) {
  const absl::MutexLock lock(mutex_);
  is_woken_ |= round > round_;
  round_ = std::max(round_, round);
}

void Saver::Abandon() {
  const absl::MutexLock lock(mutex_);
  is_abandoned_ = true;
}

std::vector<std::string> Saver::TakeNotes() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(notes_, {});
}

absl::Status Saver::SaveLast(const Progress& progress) {
  Stop();
  Open();
  // Better an older save than one that a power cut may have damaged.
  if (record_.has_outputs_digest() || directory_.MayBeTorn() || IsAbandoned())
    return absl::OkStatus();
  // A file that the job overwrote after it was taken fails the first try.
  absl::Status sent;
  for (int tries = 0; tries < 2; ++tries) {
    if (!has_looked_last_) {
      TakeCheckpoint();
      if (builder_->has_new_checkpoint()) {
        sent = Send();
        if (absl::IsUnavailable(sent)) return sent;
        if (!sent.ok()) continue;
      }
      const Ending ending = EndingOf(progress, [&] {
        const ActingAs owner(directory_.owner());
        return scanner_->Look(builder_->entries()).changes;
      });
      const Weight held =
          Look({.now = ending == Ending::kKilled
                           ? std::min(progress.stop_time, absl::Now())
                           : absl::Now(),
                .ending = ending},
               /*with_background=*/true);
      if (held < Weight::kMajor) offer_.set_rests_in_round(INT64_MAX);
      offer_.set_is_certain(ending == Ending::kClean);
      offer_is_due_ |=
          assignment_.num_nodes() > 1 || !builder_->entries().empty();
      has_looked_last_ = true;
    }
    sent = Send();
    if (sent.ok() || absl::IsUnavailable(sent) ||
        absl::IsFailedPrecondition(sent))
      break;
    has_looked_last_ = false;
  }
  return sent;
}

absl::StatusOr<std::string> Saver::StoreOutputs() {
  Stop();
  Open();
  if (record_.has_outputs_digest()) return record_.outputs_digest();
  wire::StoreOutputsRequest request;
  *request.mutable_task() = assignment_.id();
  if (!std::exchange(has_taken_rest_, true)) {
    const ActingAs owner(directory_.owner());
    builder_->RollBack();
    const Scanner::Scan scan = scanner_->Look(builder_->entries());
    for (std::string& note : scanner_->Notes()) AddNote(std::move(note));
    std::vector<RestDetector::Admitted> all;
    all.reserve(scan.changes.size());
    for (const LocalFile& file : scan.changes) all.push_back({&file});
    RETURN_IF_ERROR(builder_->Take(all, /*job_runs=*/false).status());
    builder_->SetFolders(scan.folders, /*with_empty_numbered=*/true);
  }
  if (builder_->entries().empty()) return "";
  ASSIGN_OR_RETURN(*request.mutable_digest(), Upload());
  ASSIGN_OR_RETURN(const std::string digest,
                   node_.transfer_client->StoreOutputs(request));
  record_.set_outputs_digest(digest);
  WriteSaveRecord(directory_, record_)
      .IgnoreError();  // The next agent would store them again.
  return digest;
}

void Saver::Open() {
  if (builder_) return;
  record_ = ReadSaveRecord(directory_);
  offer_ = record_.offer();
  *offer_.mutable_task() = assignment_.id();
  offer_is_due_ = offer_.sequence() > 0;
  Entries given = ToEntries(record_.borrowed());
  api::Manifest code = node_.cache->blobs()
                           .ReadManifest(assignment_.spec().code_digest())
                           .value_or(api::Manifest());
  SetStagedTimes(assignment_, code);
  for (const api::FileEntry& entry : code.entries())
    given.emplace(absl::StrCat(kSavedWork, "/", entry.path()), entry);
  std::set<std::string> inputs;
  for (const auto& [name, input] : assignment_.spec().inputs())
    inputs.insert(name);
  const ActingAs owner(directory_.owner());
  scanner_.emplace(directory_.root(), given, inputs);
  builder_.emplace(directory_, seen_as_, ToEntries(record_.part()),
                   offer_.checkpoint(), secrets_);
  detector_.emplace(builder_->entries(), ProbeFile);
}

void Saver::Run() {
  const auto has_news = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return is_woken_ || is_stopped_;
  };
  for (absl::Duration pause = kIdleLookInterval;; pause = Step()) {
    mutex_.LockWhenWithTimeout(absl::Condition(&has_news), pause);
    is_woken_ = false;
    const bool is_over = is_stopped_ || is_abandoned_;
    mutex_.unlock();
    if (is_over) return;
  }
}

void Saver::Halt() {
  const absl::MutexLock lock(mutex_);
  is_stopped_ = true;
}

void Saver::Stop() {
  Halt();
  if (thread_.joinable()) thread_.join();
}

absl::Duration Saver::Step() {
  Open();
  mutex_.lock();
  const int64_t round = round_;
  mutex_.unlock();
  const auto is_due = [&](Weight weight) {
    return SteadyNow() - last_send_ >= PauseBefore(weight, send_cost_);
  };
  const absl::Time start = SteadyNow();
  TakeCheckpoint();
  const Weight held = Look({.now = absl::Now()}, is_due(Weight::kBackground));
  if (assignment_.num_nodes() > 1 && held < Weight::kMajor &&
      round > offer_.rests_in_round()) {
    offer_.set_rests_in_round(round);
    offer_is_due_ = true;
  }
  if (offer_is_due_
          ? !has_failed_ || is_due(Weight::kMinor)
          : unsent_ && is_due(has_failed_ ? Weight::kMinor : *unsent_)) {
    const absl::Status sent = Send();
    has_failed_ = !sent.ok();
    last_send_ = SteadyNow();
    send_cost_ = sent.ok() ? last_send_ - start : absl::ZeroDuration();
    if (absl::IsOutOfRange(sent) || absl::IsInvalidArgument(sent))
      AddNote(absl::StrCat("its files cannot be saved: ", sent.message()));
  }
  if (held > Weight::kBackground) last_activity_ = SteadyNow();
  const bool is_busy = SteadyNow() - last_activity_ < kBusyFor;
  const absl::Duration least = look_cost_ * kBusyPausePerLook;
  const absl::Duration usual =
      std::min(look_cost_ * kIdlePausePerLook, kLongestUsualPause);
  return std::max({is_busy ? kBusyLookInterval : kIdleLookInterval, least,
                   held >= Weight::kMajor ? least : usual});
}

Weight Saver::Look(RestDetector::Moment moment, bool with_background) {
  const ActingAs owner(directory_.owner());
  const absl::Time start = SteadyNow();
  const Scanner::Scan scan = scanner_->Look(builder_->entries());
  moment.vouched_until = builder_->commit_time();
  RestDetector::Decision decision = detector_->Decide(scan.changes, moment);
  look_cost_ = SteadyNow() - start;
  TellOfWait(decision, moment);
  const auto is_major = [](const RestDetector::Admitted& each) {
    return each.weight >= Weight::kMajor;
  };
  // So that a busy small file fails the taking before a large one is copied.
  std::ranges::stable_sort(
      decision.admitted, {},
      [](const RestDetector::Admitted& each) { return each.file->size_bytes; });
  // A checkpoint should come with the logs of its time.
  if (!with_background && !builder_->has_new_checkpoint() &&
      std::ranges::none_of(decision.admitted, is_major))
    std::erase_if(decision.admitted, [](const RestDetector::Admitted& each) {
      return each.weight == Weight::kBackground;
    });
  const bool job_runs = moment.ending == Ending::kNotYet;
  if (decision.admitted.empty() && job_runs) return decision.heaviest_held;
  const absl::StatusOr<std::vector<RestDetector::Admitted>> taken =
      builder_->Take(decision.admitted, job_runs);
  if (!taken.ok()) return Weight::kMajor;
  std::optional<Weight> heaviest;
  for (const RestDetector::Admitted& each : *taken) {
    detector_->NoteSaved(*each.file);
    // To delete an old checkpoint is not to make one.
    const Weight weight = each.file->mode == 0
                              ? std::min(each.weight, Weight::kMajor)
                              : each.weight;
    heaviest = std::max(heaviest.value_or(weight), weight);
  }
  if (!heaviest && (job_runs || scan.folders.empty()))
    return decision.heaviest_held;
  builder_->SetFolders(scan.folders, moment.ending == Ending::kClean);
  NoteChange(heaviest.value_or(Weight::kBackground));
  return decision.heaviest_held;
}

void Saver::TellOfWait(const RestDetector::Decision& decision,
                       const RestDetector::Moment& moment) {
  if (decision.heaviest_held < Weight::kMajor || decision.busy.empty()) return;
  const std::string_view path =
      absl::StripPrefix(decision.busy, absl::StrCat(kSavedWork, "/"));
  if (moment.ending != Ending::kNotYet &&
      decision.heaviest_held == Weight::kProgress) {
    AddNote(absl::StrCat(path,
                         " may be half written, so its checkpoint is not in "
                         "the last save; `muster get ",
                         assignment_.id().job(), " --attempt ",
                         assignment_.id().attempt(), "` has it"));
  } else if (moment.now - decision.busy_since > kWaitWorthANote &&
             !std::exchange(has_told_of_wait_, true)) {
    AddNote(absl::StrCat("a save has had to wait for ", path,
                         ", which was being written for over ",
                         RoundedDuration(kWaitWorthANote)));
  }
}

void Saver::TakeCheckpoint() {
  const ActingAs owner(directory_.owner());
  const absl::StatusOr<bool> taken = builder_->TakeCheckpoint();
  if (!taken.ok())
    AddNote(absl::StrCat("a checkpoint was not stored: ",
                         taken.status().message()));
  if (taken.value_or(false)) NoteChange(Weight::kMajor);
}

void Saver::NoteChange(Weight weight) {
  unsent_ = std::max(unsent_.value_or(weight), weight);
  if (weight > Weight::kBackground) last_activity_ = SteadyNow();
  if (weight < Weight::kMajor) return;
  offer_.set_version(offer_.version() + 1);
  offer_.set_rests_in_round(0);
  if (weight == Weight::kProgress)
    offer_.set_progress_version(offer_.version());
}

absl::Status Saver::Send() {
  if (!unsent_ && !offer_is_due_) return absl::OkStatus();
  if (unsent_ || record_.offer().sequence() == 0) {
    const absl::StatusOr<std::string> digest = Upload();
    if (!digest.ok() && !absl::IsUnavailable(digest.status())) {
      const ActingAs owner(directory_.owner());
      builder_->RollBack();
      // The other nodes must not take this one to be up to date.
      offer_ = record_.offer();
      *offer_.mutable_task() = assignment_.id();
      unsent_.reset();
    }
    RETURN_IF_ERROR(digest.status());
    offer_.set_digest(*digest);
    offer_.set_checkpoint(builder_->checkpoint());
    *record_.mutable_part() = ToManifest(builder_->entries());
  }
  offer_.set_sequence(record_.offer().sequence() + 1);
  *record_.mutable_offer() = offer_;
  // With a full disk, the next agent only hashes more than it needs to.
  WriteSaveRecord(directory_, record_).IgnoreError();
  const absl::Status offered = node_.transfer_client->OfferPart(offer_);
  offer_is_due_ = !offered.ok();
  // The scheduler may have lost a blob, so the next try asks about each again.
  if (!offered.ok()) unsent_ = unsent_.value_or(Weight::kMinor);
  RETURN_IF_ERROR(offered);
  const ActingAs owner(directory_.owner());
  builder_->MarkStored();
  unsent_.reset();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Saver::Upload() {
  const ActingAs owner(directory_.owner());
  ASSIGN_OR_RETURN(const LocalTree tree, builder_->Tree());
  if (tree.digest.empty()) return "";
  const absl::Status sent =
      node_.transfer_client->Upload(tree, assignment_.id().job());
  if (absl::IsResourceExhausted(sent)) {
    AddNote(
        "its files wait on this node, since the scheduler's disk has had no "
        "room for them");
    return absl::UnavailableError(sent.message());
  }
  RETURN_IF_ERROR(sent);
  return tree.digest;
}

void Saver::AddNote(std::string note) {
  const absl::MutexLock lock(mutex_);
  notes_.push_back(std::move(note));
}

bool Saver::IsAbandoned() const {
  const absl::MutexLock lock(mutex_);
  return is_abandoned_;
}

}  // namespace muster::agent
