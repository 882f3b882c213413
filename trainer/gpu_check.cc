// muster-gpu-check DATA_DIR DEVICE: one rank of the checks that ./check-gpu
// runs. With DEVICE cpu the same checks run on the CPU backend, which tests the
// checks.

#include <ATen/ATen.h>

#include <chrono>
#include <cstdlib>
#include <iostream>

#include "trainer/data/idx_dataset.h"
#include "trainer/error.h"
#include "trainer/hardware.h"
#include "trainer/loop/train.h"
#include "trainer/models/network.h"
#include "trainer/program.h"

namespace muster::trainer {
namespace {

// Sums are ordered differently on a GPU, and the difference grows with each
// step.
constexpr double kWeightTolerance = 1e-3;
constexpr double kLeastAccuracy = 0.94;
constexpr int64_t kLargeFloats = (25 << 20) / 4;

class Checks {
 public:
  Checks(const Group& group, const IdxSplits& data)
      : group_(group), data_(data) {}

  // Returns whether all passed.
  bool Run() {
    Say("Checking " + group_.description());
    CheckCollectives();
    CheckAgainstCpu("mlp", {.max_steps = 10});
    CheckAgainstCpu("cnn", {.max_steps = 10});
    // With more ranks, each one's batch norms would see a part of the batch.
    if (group_.size() == 1)
      CheckAgainstCpu("resnet18",
                      {.batch = 16, .learning_rate = 1e-3, .max_steps = 10});
    CheckAgainstCpu("mlp", {.learning_rate = 1e-4,
                            .optimizer = OptimizerKind::kAdamW,
                            .accumulate = 2,
                            .clip = 0.5,
                            .max_steps = 10});
    CheckTraining("cnn", {.epochs = 4});
    CheckTraining("small",
                  {.epochs = 1, .bfloat16 = HasBfloat16(group_.device())});
    if (group_.device().is_cuda() && group_.size() == 1) {
      CheckAgainstCpu("cnn", {.max_steps = 10, .cuda_graph = true});
      CheckTraining("cnn", {.epochs = 4, .cuda_graph = true});
    }
    MeasureAllReduce();
    return passed_;
  }

 private:
  void Say(const std::string& line) const {
    if (group_.rank() == 0) std::cout << line + "\n" << std::flush;
  }

  // A check passes only if it does on every rank.
  void Expect(bool holds, const std::string& claim) {
    const at::Tensor failures =
        at::full({1}, holds ? 0.0 : 1.0, group_.device());
    group_.Sum(failures);
    holds = holds && failures.item<double>() == 0;
    passed_ = passed_ && holds;
    Say((holds ? "ok      " : "FAILED  ") + claim);
  }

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
      Expect(summed.equal(pattern * sum_of_factors) && copied.equal(pattern),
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
    Network here(SpecOf(name, false), 1);
    Network on_cpu(SpecOf(name, false), 1);
    Train(here, data_.splits, recipe, group_);
    recipe.cuda_graph = false;
    Train(on_cpu, data_.splits, recipe, Group(Launch(), "cpu"));
    const NamedTensors expected = on_cpu.TrainedTensors();
    double difference = 0;
    for (const auto& [tensor_name, tensor] : here.TrainedTensors())
      difference = std::max(
          difference,
          (tensor.cpu() - expected.at(tensor_name)).abs().max().item<double>());
    Expect(difference <= kWeightTolerance,
           Concat(what, ": after 10 steps the weights are within ", difference,
                  " of one CPU rank's"));
  }

  void CheckTraining(const std::string& name, const Recipe& recipe) {
    Network model(SpecOf(name, true), 0);
    const Outcome outcome = Train(model, data_.splits, recipe, group_);
    Expect(*outcome.last_accuracy >= kLeastAccuracy,
           Concat(Describe(name, recipe), ": ", Percent(*outcome.last_accuracy),
                  " on held-out images after ", Count(recipe.epochs, "epoch")));
    const std::vector<std::string> checksums = group_.Gather(model.Checksum());
    Expect(checksums[group_.rank()] == checksums[0],
           "all ranks end with identical weights");
    Say(Concat("speed   ", std::lround(outcome.last.images_per_second),
               " images/s, ", Percent(outcome.last.time_shares.communication),
               " of the time in communication"));
  }

  void MeasureAllReduce() const {
    constexpr int kRepeats = 20;
    const at::Tensor values = at::zeros({kLargeFloats}, group_.device());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRepeats; ++i) group_.Sum(values);
    values[0].item<float>();  // Waits for the device.
    const std::chrono::duration<double, std::milli> spent =
        std::chrono::steady_clock::now() - start;
    Say(Concat("speed   all-reduce of 25 MiB: ", spent.count() / kRepeats,
               " ms"));
  }

  const Group& group_;
  const IdxSplits& data_;
  bool passed_ = true;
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
