#ifndef MUSTER_TRAINER_CHECKPOINT_CHECKPOINTER_H_
#define MUSTER_TRAINER_CHECKPOINT_CHECKPOINTER_H_

#include <cstdint>
#include <string>

#include "trainer/checkpoint/checkpoint_writer.h"
#include "trainer/collectives/group.h"
#include "trainer/export/safetensors.h"
#include "trainer/launch.h"

namespace muster::trainer {

// Lets a run go on in another process. Every rank has one, and calls it at the
// same steps. A checkpoint is one safetensors file, which rank 0 writes and
// reads.
class Checkpointer {
 public:
  // A checkpoint of another `model` is refused.
  Checkpointer(const Launch& launch, const Group& group,
               const std::string& model);

  // Fills rank 0's state from the checkpoint to resume from, if there is one.
  // Call it once: from here on, SIGTERM waits for a step's end.
  void Begin(const NamedTensors& state);

  enum class Need : uint8_t { kNothing, kSave, kSaveAndStop };
  // Call it after each step. Only rank 0 is told to save and go on, but all are
  // told to stop, at the same step, once any has had SIGTERM.
  Need AfterStep();

  // Returns as soon as the state is copied.
  void Save(const NamedTensors& state, int64_t step);
  // Returns, on every rank, once the checkpoint is committed.
  void SaveLast(const NamedTensors& state, int64_t step);

 private:
  bool AgreeToStop();

  const Group& group_;
  const Metadata metadata_;
  const std::string resume_from_;
  const bool enabled_;
  CheckpointWriter writer_;
  int64_t steps_between_polls_ = 1;
  int64_t steps_since_poll_ = 0;
  CheckpointWriter::Clock::time_point last_poll_ =
      CheckpointWriter::Clock::now();
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_CHECKPOINT_CHECKPOINTER_H_
