#include "trainer/checkpoint/checkpointer.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "trainer/checkpoint/stop_signal.h"
#include "trainer/error.h"

namespace muster::trainer {
namespace {

constexpr char kFormatVersion[] = "1";
// Asking the other ranks makes a GPU wait, so it is not done in every step.
constexpr std::chrono::duration<double> kPollInterval(0.1);

std::string ReadCheckpoint(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  if (error || !std::ifstream(path, std::ios::binary)
                    .read(bytes.data(), std::ssize(bytes))) {
    throw InputError(Concat("cannot read the checkpoint ", path,
                            " that MUSTER_RESUME_FROM names: ",
                            error ? error.message() : std::strerror(errno)));
  }
  return bytes;
}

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
      !DecodeSafetensors(ReadCheckpoint(resume_from_), state, metadata_)) {
    throw InputError(
        Concat("the checkpoint ", resume_from_, " is damaged, or not one of a ",
               metadata_.at("model"),
               " for images of this size and these classes; give the same "
               "--model and --data, or start without --resume"));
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
  for (const auto& [name, tensor] : state) copy[name] = tensor.detach().clone();
  writer_.Write(Concat("step-", step, ".safetensors"), began,
                [copy = std::move(copy), metadata = metadata_] {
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
  const auto steps = static_cast<int64_t>(
      static_cast<double>(steps_between_polls_) * std::min(pace, 2.0));

  at::Tensor votes = at::zeros({2}, at::kLong);
  votes.data_ptr<int64_t>()[0] = HasStopSignalCome() ? 1 : 0;
  votes.data_ptr<int64_t>()[1] =
      group_.rank() == 0 ? std::max<int64_t>(steps, 1) : 0;
  votes = votes.to(group_.device());
  group_.Sum(votes);
  votes = votes.cpu();
  steps_between_polls_ = votes.data_ptr<int64_t>()[1];
  steps_since_poll_ = 0;
  return votes.data_ptr<int64_t>()[0] > 0;
}

}  // namespace muster::trainer
