// muster-gpu-check DATA_DIR DEVICE: one rank of the checks that check-gpu runs.
// With DEVICE cpu the same checks run on the CPU backend, which tests the
// checks, and all the tensor code that they reach.

#include <ATen/ATen.h>

#include <chrono>
#include <cstdlib>

#include "trainer/data/idx_dataset.h"
#include "trainer/error.h"
#include "trainer/gpu_check/checker.h"
#include "trainer/gpu_check/photo_checks.h"
#include "trainer/hardware.h"
#include "trainer/loop/train.h"
#include "trainer/models/network.h"
#include "trainer/program.h"

namespace muster::trainer {
namespace {

constexpr double kLeastAccuracy = 0.94;
constexpr int64_t kLargeFloats = (25 << 20) / 4;

class Checks {
 public:
  Checks(const Group& group, const IdxSplits& data)
      : group_(group), data_(data), checker_(group) {}

  // Returns whether all passed.
  bool Run() {
    checker_.Say("Checking " + group_.description());
    const bool is_alone = group_.size() == 1;
    if (!is_alone) CheckCollectives();
    CheckAgainstCpu("mlp", {.max_steps = 10});
    CheckAgainstCpu("cnn", {.max_steps = 10});
    // With more ranks, each one's batch norms would see a part of the batch.
    if (is_alone)
      CheckAgainstCpu("resnet18",
                      {.batch = 16, .learning_rate = 1e-3, .max_steps = 10});
    CheckAgainstCpu("mlp", {.learning_rate = 1e-4,
                            .optimizer = OptimizerKind::kAdamW,
                            .accumulate = 2,
                            .clip = 0.5,
                            .max_steps = 10});
    checker_.Try("checkpoints", [this] { CheckResuming(); });
    CheckTraining("cnn", {.epochs = 4});
    CheckTraining("small",
                  {.epochs = 1, .bfloat16 = HasBfloat16(group_.device())});
    checker_.Try("photos", [this] { CheckPhotos(checker_); });
    if (is_alone) {
      CheckAgainstCpu("cnn", {.max_steps = 10, .cuda_graph = true});
      CheckTraining("cnn", {.epochs = 4, .cuda_graph = true});
      CheckTraining("small", {.epochs = 1,
                              .bfloat16 = HasBfloat16(group_.device()),
                              .cuda_graph = true});
    } else {
      MeasureAllReduce();
    }
    return checker_.all_passed();
  }

 private:
  void CheckCollectives() {
    for (const int64_t count : {int64_t{1}, int64_t{1025}, kLargeFloats}) {
      const at::Tensor pattern = at::arange(count, group_.device())
                                     .remainder(1000)
                                     .add(1)
                                     .to(at::kFloat);
      const at::Tensor summed = pattern * (group_.rank() + 1);
      const at::Tensor copied = summed.clone();
      group_.Sum(summed);
      group_.CopyFrom(0, copied);
      const int sum_of_factors = group_.size() * (group_.size() + 1) / 2;
      checker_.Expect(
          summed.equal(pattern * sum_of_factors) && copied.equal(pattern),
          Concat("all-reduce and broadcast of ", count, " floats"));
    }
  }

  ModelSpec SpecOf(const std::string& name, bool dropout) const {
    ModelSpec spec = data_.spec;
    spec.name = name;
    spec.dropout = dropout;
    return spec;
  }

  static std::string Describe(const std::string& name, const Recipe& recipe) {
    return Concat(name,
                  recipe.optimizer == OptimizerKind::kAdamW ? ", AdamW" : "",
                  recipe.bfloat16 ? ", bfloat16" : "",
                  recipe.cuda_graph ? ", CUDA graph" : "");
  }

  void CheckAgainstCpu(const std::string& name, Recipe recipe) {
    const std::string what = Describe(name, recipe);
    checker_.Try(what, [&] {
      Network here(SpecOf(name, false), 1);
      Network on_cpu(SpecOf(name, false), 1);
      Train(here, data_.splits, recipe, group_);
      recipe.cuda_graph = false;
      Train(on_cpu, data_.splits, recipe, Group(Launch(), "cpu"));
      const double difference = LargestDifference(here, on_cpu);
      checker_.Expect(difference <= kWeightTolerance,
                      Concat(what, ": after 10 steps the weights are within ",
                             difference, " of one CPU rank's"));
    });
  }

  void CheckResuming() {
    const auto train = [&](Network& model, int64_t steps,
                           const Launch& launch) {
      Checkpointer checkpointer(launch, group_, "cnn");
      Train(model, data_.splits, {.max_steps = steps}, group_, nullptr,
            &checkpointer);
    };
    Network unbroken(SpecOf("cnn", true), 1);
    train(unbroken, 10, {});
    Network stopped(SpecOf("cnn", true), 1);
    train(stopped, 5, {.checkpoint_folder = checker_.scratch()});
    Network resumed(SpecOf("cnn", true), 2);
    train(resumed, 10,
          {.resume_from = checker_.scratch() / "step-5.safetensors"});
    const double difference = LargestDifference(unbroken, resumed);
    checker_.Expect(difference <= kWeightTolerance,
                    Concat("a run that resumes from a checkpoint ends within ",
                           difference, " of an unbroken one"));
  }

  void CheckTraining(const std::string& name, const Recipe& recipe) {
    const std::string what = Describe(name, recipe);
    checker_.Try(what, [&] {
      Network model(SpecOf(name, true), 0);
      data_.splits.train->KeepOn(group_.device(), INT64_MAX);
      const Outcome outcome = Train(model, data_.splits, recipe, group_);
      const double accuracy = outcome.last_accuracy.value_or(0);
      checker_.Expect(
          accuracy >= kLeastAccuracy,
          Concat(what, ": ", Percent(accuracy), " on held-out images after ",
                 Count(recipe.epochs, "epoch")));
      const std::vector<std::string> sums = group_.Gather(model.Checksum());
      if (group_.size() > 1)
        checker_.Expect(sums[group_.rank()] == sums[0],
                        what + ": all ranks end with identical weights");
      checker_.Say(Concat(
          "speed   ", what, ": ", std::lround(outcome.last.images_per_second),
          " images/s, ", Percent(outcome.last.time_shares.communication),
          " of the time in communication"));
    });
  }

  void MeasureAllReduce() const {
    constexpr int kRepeats = 20;
    const at::Tensor values = at::zeros({kLargeFloats}, group_.device());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRepeats; ++i) group_.Sum(values);
    WaitForStream(group_.device());
    const std::chrono::duration<double, std::milli> spent =
        std::chrono::steady_clock::now() - start;
    checker_.Say(Concat(
        "speed   all-reduce of 25 MiB: ", spent.count() / kRepeats, " ms"));
  }

  const Group& group_;
  const IdxSplits& data_;
  Checker checker_;
};

bool CheckAll(const std::string& data_folder, const std::string& device) {
  // TF32 keeps 10 bits of a float, too few to compare with a CPU.
  at::globalContext().setAllowTF32CuDNN(false);
  const IdxSplits data = ReadIdxSplits(data_folder);
  const Group group(Launch::From(), device);
  return Checks(group, data).Run();
}

}  // namespace
}  // namespace muster::trainer

int main(int argc, char** argv) {
  return muster::trainer::RunProgram("muster-gpu-check", [&] {
    if (argc != 3)
      throw muster::trainer::InputError(
          "usage: muster-gpu-check DATA_DIR cuda|cpu");
    return muster::trainer::CheckAll(argv[1], argv[2]) ? EXIT_SUCCESS
                                                       : EXIT_FAILURE;
  });
}
