#include "trainer/checkpoint/checkpointer.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "trainer/checkpoint/stop_signal.h"
#include "trainer/error.h"
#include "trainer/files.h"

namespace muster::trainer {
namespace {

constexpr char kFormatVersion[] = "1";
// Asking the other ranks makes a GPU wait, so it is not done in every step.
constexpr std::chrono::duration<double> kPollInterval(0.1);

}  // namespace

Checkpointer::Checkpointer(const Launch& launch, const Group& group,
                           const std::string& model)
    : group_(group),
      metadata_({{"muster_checkpoint", kFormatVersion}, {"model", model}}),
      resume_from_(launch.resume_from),
      enabled_(!launch.checkpoint_folder.empty()),
      writer_(launch.checkpoint_folder, launch.events_file) {}

void Checkpointer::Begin(const NamedTensors& state) {
  if (group_.rank() == 0 && !resume_from_.empty() &&
      !DecodeSafetensors(
          ReadWholeFile(resume_from_, Concat("the checkpoint ", resume_from_,
                                             " that MUSTER_RESUME_FROM names")),
          state, metadata_)) {
    throw InputError(
        Concat("the checkpoint ", resume_from_, " is damaged, or not one of a ",
               metadata_.at("model"),
               " for images of this size and these classes; give the same "
               "--model, --data, --optimizer and --freeze, or start without "
               "--resume"));
  }
  if (enabled_) DeferStopSignal();
}

Checkpointer::Need Checkpointer::AfterStep() {
  if (++steps_since_poll_ >= steps_between_polls_ && AgreeToStop())
    return Need::kSaveAndStop;
  return enabled_ && group_.rank() == 0 && writer_.IsDue() ? Need::kSave
                                                           : Need::kNothing;
}

void Checkpointer::Save(const NamedTensors& state, int64_t step) {
  if (!enabled_ || group_.rank() != 0) return;
  const auto began = CheckpointWriter::Clock::now();
  NamedTensors copy;
  for (const auto& [name, tensor] : state)
    copy[name] =
        tensor.detach().to(at::kCPU, /*non_blocking=*/false, /*copy=*/true);
  writer_.Write(
      Concat("step-", step, ".safetensors"), began,
      [copy = std::move(copy), metadata = metadata_] {
        // Better to resume from before the run went wrong.
        if (!AreFinite(copy))
          throw std::runtime_error("some weights are no longer numbers");
        return EncodeSafetensors(copy, metadata);
      });
}

void Checkpointer::SaveLast(const NamedTensors& state, int64_t step) {
  Save(state, step);
  writer_.Wait();
  AgreeToStop();  // As a barrier: a rank that left now would fail the job too
                  // soon.
}

bool Checkpointer::AgreeToStop() {
  // Rank 0 chooses when to ask next, by the pace of the steps.
  const auto now = CheckpointWriter::Clock::now();
  const double pace = kPollInterval / (now - std::exchange(last_poll_, now));
  const double steps =
      static_cast<double>(steps_between_polls_) * std::min(pace, 2.0);
  const std::vector<double> votes = group_.Sum(
      std::vector<double>{HasStopSignalCome() ? 1.0 : 0.0,
                          group_.rank() == 0 ? std::max(steps, 1.0) : 0});
  steps_between_polls_ = static_cast<int64_t>(votes[1]);
  steps_since_poll_ = 0;
  return votes[0] > 0;
}

}  // namespace muster::trainer
