#include "agent/tasks/checkpoint_uploader.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// A job that commits without pause must not have the node's time go to uploads.
// It loses nothing by the pause unless the node is lost.
constexpr int kPausePerUploadTime = 100;
constexpr absl::Duration kLongestPause = absl::Seconds(5);
// One that never fits must not hold up the next attempt for ever.
constexpr absl::Duration kPatienceForRoom = absl::Minutes(1);

// The sequence numbers in a folder, in rising order.
std::set<int64_t> SequencesIn(const Path& folder) {
  std::set<int64_t> sequences;
  for (const std::string& name : NamesIn(folder)) {
    if (int64_t sequence = 0; absl::SimpleAtoi(name, &sequence))
      sequences.insert(sequence);
  }
  return sequences;
}

}  // namespace

std::string CheckpointUploader::UploadSome() {
  if (background_.valid() && background_.wait_for(std::chrono::seconds(0)) !=
                                 std::future_status::ready)
    return "";
  std::string note = note_;
  const ActingAs owner(directory_.owner());
  if (SteadyNow() < next_due_ ||
      (SequencesIn(directory_.FrozenCheckpoints()).empty() &&
       SequencesIn(directory_.ClaimedCheckpoints()).empty()))
    return note;
  background_ = std::async(std::launch::async, [this] {
    const absl::Time start = SteadyNow();
    UploadNewest().IgnoreError();  // It stays claimed, and is tried again.
    const absl::Time end = SteadyNow();
    next_due_ =
        end + std::min(kPausePerUploadTime * (end - start), kLongestPause);
  });
  return note;
}

absl::Status CheckpointUploader::UploadRest() {
  if (background_.valid()) background_.wait();
  return UploadNewest();
}

absl::Status CheckpointUploader::UploadNewest() {
  const ActingAs owner(directory_.owner());
  const Path claimed = directory_.ClaimedCheckpoints();
  for (const int64_t sequence : SequencesIn(directory_.FrozenCheckpoints())) {
    const std::string name = absl::StrCat(sequence);
    rename((directory_.FrozenCheckpoints() / name).c_str(),
           (claimed / name).c_str());
  }
  const std::set<int64_t> sequences = SequencesIn(claimed);
  if (sequences.empty()) return absl::OkStatus();

  const int64_t newest = *sequences.rbegin();
  const absl::Status stored = Upload(newest);
  refused_since_ = absl::IsResourceExhausted(stored)
                       ? std::min(refused_since_, SteadyNow())
                       : absl::InfiniteFuture();
  const bool again = absl::IsUnavailable(stored) ||
                     (absl::IsResourceExhausted(stored) &&
                      SteadyNow() - refused_since_ < kPatienceForRoom);
  if (!stored.ok() && !again && note_.empty())
    note_ = absl::StrCat("a checkpoint was not stored: ", stored.message());
  for (const int64_t sequence : sequences) {
    if (again && sequence == newest) continue;
    // An agent that is killed here must not leave half of one to the next.
    const FrozenCheckpoint done = {claimed / absl::StrCat(sequence)};
    if (RemoveTree(done.NameFile()).ok()) RemoveTree(done.root).IgnoreError();
  }
  return again ? absl::UnavailableError(stored.message()) : absl::OkStatus();
}

absl::Status CheckpointUploader::Upload(int64_t sequence) {
  const FrozenCheckpoint frozen = {directory_.ClaimedCheckpoints() /
                                   absl::StrCat(sequence)};
  if (!Exists(frozen.NameFile())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string name,
                   ReadFile(frozen.NameFile(), 64 * kKiB));
  std::vector<LocalFile> files;
  const std::vector<absl::Status> errors =
      WalkTree(frozen.Files(), [&](const LocalFile& file) {
        files.push_back(file);
        return Walk::kContinue;
      });
  if (!errors.empty()) return errors.front();
  ASSIGN_OR_RETURN(const LocalTree tree, HashTree(std::move(files)));

  wire::CommitCheckpointRequest request;
  *request.mutable_task() = task_;
  request.set_sequence(sequence);
  request.set_name(name);
  request.set_digest(tree.digest);
  return courier_.StoreCheckpoint(tree, request);
}

}  // namespace muster::agent
