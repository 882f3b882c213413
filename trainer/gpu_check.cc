// muster-gpu-check DATA_DIR DEVICE: one rank of the checks that ./check-gpu
// runs. With DEVICE cpu the same checks run on the CPU backend, which tests the
// checks.

#include <ATen/Context.h>

#include <chrono>
#include <cstdlib>
#include <iostream>

#include "trainer/data/idx_dataset.h"
#include "trainer/error.h"
#include "trainer/loop/train.h"

namespace muster::trainer {
namespace {

// Sums are ordered differently on a GPU, and the difference grows with each
// step.
constexpr double kWeightTolerance = 1e-3;
constexpr double kLeastAccuracy = 0.95;
constexpr int64_t kLargeFloats = (25 << 20) / 4;

class Checks {
 public:
  Checks(const Group& group, const IdxData& data)
      : group_(group), data_(data), train_(data.train) {}

  // Returns whether all passed.
  bool Run() {
    Say("Checking " + group_.description());
    CheckCollectives();
    CheckAgainstCpu("mlp");
    CheckAgainstCpu("cnn");
    CheckTraining();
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
      group_.CopyFromRankZero(copied);
      const int sum_of_factors = group_.size() * (group_.size() + 1) / 2;
      Expect(summed.equal(pattern * sum_of_factors) && copied.equal(pattern),
             Concat("all-reduce and broadcast of ", count, " floats"));
    }
  }

  void CheckAgainstCpu(const std::string& name) {
    ModelSpec spec = ModelSpecFor(data_);
    spec.dropout = false;
    const Schedule schedule = {.max_steps = 10};
    const std::shared_ptr<Classifier> here = MakeModel(name, spec, 1);
    const std::shared_ptr<Classifier> on_cpu = MakeModel(name, spec, 1);
    Train(*here, train_, schedule, group_);
    cpu_images_per_second_ =
        Train(*on_cpu, train_, schedule, Group(Launch(), "cpu"))
            .images_per_second;
    double difference = 0;
    for (size_t i = 0; i < here->parameters().size(); ++i) {
      difference = std::max(
          difference, (here->parameters()[i].cpu() - on_cpu->parameters()[i])
                          .abs()
                          .max()
                          .item<double>());
    }
    Expect(difference <= kWeightTolerance,
           Concat(name, ": after 10 steps the weights are within ", difference,
                  " of one CPU rank's"));
  }

  void CheckTraining() {
    const std::shared_ptr<Classifier> model =
        MakeModel("cnn", ModelSpecFor(data_), 0);
    const Progress last = Train(*model, train_, {.epochs = 4}, group_);
    const double accuracy =
        Scores(Evaluate(*model, IdxDataset(data_.test), data_.classes, group_))
            .accuracy;
    Expect(
        accuracy >= kLeastAccuracy,
        Concat("cnn: ", 100 * accuracy, "% on held-out images after 4 epochs"));
    const std::vector<uint64_t> checksums = WeightChecksums(*model, group_);
    Expect(checksums[group_.rank()] == checksums[0],
           "all ranks end with identical weights");
    Say(Concat("speed   cnn: ", std::lround(last.images_per_second),
               " images/s, ", last.images_per_second / cpu_images_per_second_,
               " times one CPU rank's"));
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
  const IdxData& data_;
  const IdxDataset train_;
  double cpu_images_per_second_ = 0;
  bool passed_ = true;
};

bool CheckAll(const std::string& data_folder, const std::string& device) {
  // TF32 keeps 10 bits of a float, too few to compare with a CPU.
  at::globalContext().setAllowTF32CuDNN(false);
  const IdxData data = ReadIdxData(FindIdxFiles(data_folder));
  const Group group(Launch::From(), device);
  return Checks(group, data).Run();
}

}  // namespace
}  // namespace muster::trainer

int main(int argc, char** argv) {
  try {
    if (argc == 3)
      return muster::trainer::CheckAll(argv[1], argv[2]) ? EXIT_SUCCESS
                                                         : EXIT_FAILURE;
    std::cerr << "Usage: muster-gpu-check DATA_DIR cuda|cpu\n";
  } catch (const std::exception& error) {
    std::cerr << "muster-gpu-check: " << error.what() << "\n";
  }
  return EXIT_FAILURE;
}
