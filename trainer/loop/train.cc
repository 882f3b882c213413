#include "trainer/loop/train.h"

#include <torch/optim/sgd.h>
#include <torch/utils.h>

#include <chrono>
#include <cmath>

#include "trainer/error.h"
#include "trainer/loop/data_parallel.h"
#include "trainer/loop/plan.h"

namespace muster::trainer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kMomentum = 0.9;
constexpr double kWeightDecay = 1e-4;
// Reading the loss makes a GPU wait, so it is not read in every step.
constexpr int64_t kStepsPerProgress = 20;
constexpr size_t kEvaluationBatch = 128;

// The sum of the losses of this rank's share of the batch.
at::Tensor LossSum(Classifier& model, const Dataset& data,
                   std::span<const int64_t> batch, const Group& group) {
  const std::span<const int64_t> share =
      ShareOf(batch, group.rank(), group.size());
  // A rank without images must still take part, with a gradient of zero.
  const Batch mine =
      data.Get(share.empty() ? batch.first(1) : share, group.device());
  const at::Tensor sum = at::cross_entropy_loss(
      model.Forward(mine.images), mine.labels, {}, at::Reduction::Sum);
  return share.empty() ? sum * 0 : sum;
}

void StartFromRankZero(Classifier& model, const Group& group) {
  model.to(group.device());
  for (const at::Tensor& parameter : model.parameters())
    group.CopyFromRankZero(parameter.detach());
  for (const at::Tensor& buffer : model.buffers())
    group.CopyFromRankZero(buffer);
}

// Adds up losses, images and time between one Progress and the next.
class Meter {
 public:
  explicit Meter(const Group& group)
      : group_(group), loss_sum_(at::zeros({1}, group.device())) {}

  void Add(const at::Tensor& loss_sum, int64_t images) {
    loss_sum_ += loss_sum.detach();
    recent_images_ += images;
  }

  // Stops the clock, until Resume.
  void Read(Progress& progress) {
    group_.Sum(loss_sum_);
    progress.loss =
        loss_sum_.item<double>() / static_cast<double>(recent_images_);
    loss_sum_.zero_();
    images_ += std::exchange(recent_images_, 0);
    spent_ += Clock::now() - resumed_;
    progress.images_per_second = static_cast<double>(images_) / spent_.count();
  }

  void Resume() { resumed_ = Clock::now(); }

 private:
  const Group& group_;
  at::Tensor loss_sum_;
  int64_t recent_images_ = 0;
  int64_t images_ = 0;
  std::chrono::duration<double> spent_{0};
  Clock::time_point resumed_ = Clock::now();
};

}  // namespace

Progress Train(Classifier& model, const Dataset& data, const Schedule& schedule,
               const Group& group,
               const std::function<void(const Progress&)>& on_progress) {
  StartFromRankZero(model, group);
  model.train();
  DataParallel parallel(model.parameters(), group);
  torch::optim::SGD optimizer(model.parameters(),
                              torch::optim::SGDOptions(schedule.learning_rate)
                                  .momentum(kMomentum)
                                  .nesterov(true)
                                  .weight_decay(kWeightDecay));

  const int64_t steps_per_epoch =
      (data.size() + schedule.batch - 1) / schedule.batch;
  Progress progress = {.total_steps = steps_per_epoch * schedule.epochs};
  const int64_t last_step =
      std::min(progress.total_steps, schedule.max_steps.value_or(INT64_MAX));
  std::vector<int64_t> order;
  Meter meter(group);
  for (int64_t step = 0; step < last_step; ++step) {
    const int64_t first = step % steps_per_epoch * schedule.batch;
    if (first == 0) order = EpochOrder(schedule, progress.epoch++, data.size());
    const std::span<const int64_t> batch = std::span(order).subspan(
        first, std::min(schedule.batch, data.size() - first));
    progress.learning_rate = LearningRate(schedule, step, progress.total_steps);
    at::manual_seed(StepSeed(schedule, step, group.rank()));

    parallel.BeginStep();
    const at::Tensor loss_sum = LossSum(model, data, batch, group);
    // Averaged over the ranks this is the batch's mean, however it was shared.
    parallel.Backward(loss_sum * (static_cast<double>(group.size()) /
                                  static_cast<double>(batch.size())));
    optimizer.param_groups().front().options().set_lr(progress.learning_rate);
    optimizer.step();
    meter.Add(loss_sum, std::ssize(batch));

    progress.steps_done = step + 1;
    progress.ends_epoch = progress.steps_done % steps_per_epoch == 0;
    if (!progress.ends_epoch && progress.steps_done % kStepsPerProgress != 0 &&
        progress.steps_done != last_step)
      continue;
    meter.Read(progress);
    if (!std::isfinite(progress.loss))
      throw std::runtime_error(Concat("the loss is no longer a number at step ",
                                      progress.steps_done,
                                      "; try a lower --lr"));
    if (on_progress) on_progress(progress);
    meter.Resume();
  }
  return progress;
}

Confusion Evaluate(Classifier& model, const Dataset& data, int64_t classes,
                   const Group& group) {
  const torch::NoGradGuard no_gradients;
  const bool was_training = model.is_training();
  model.eval();
  const std::vector<int64_t> all =
      EpochOrder({.shuffle = false}, 0, data.size());
  at::Tensor counts = at::zeros(
      {classes * classes}, at::TensorOptions(at::kLong).device(group.device()));
  for (std::span<const int64_t> left = ShareOf(all, group.rank(), group.size());
       !left.empty();) {
    const Batch batch = data.Get(
        left.first(std::min(left.size(), kEvaluationBatch)), group.device());
    left = left.subspan(batch.labels.size(0));
    counts += at::bincount(
        (batch.labels * classes) + model.Forward(batch.images).argmax(1), {},
        classes * classes);
  }
  model.train(was_training);
  group.Sum(counts);
  counts = counts.cpu();
  Confusion confusion;
  for (const int64_t* row = counts.data_ptr<int64_t>();
       std::ssize(confusion) < classes; row += classes)
    confusion.emplace_back(row, row + classes);
  return confusion;
}

std::vector<uint64_t> WeightChecksums(const Classifier& model,
                                      const Group& group) {
  uint64_t checksum = 0xcbf29ce484222325;  // FNV-1a.
  for (const at::Tensor& parameter : model.parameters()) {
    const at::Tensor values = parameter.detach().cpu().contiguous();
    for (const uint8_t byte : std::span(
             static_cast<const uint8_t*>(values.data_ptr()), values.nbytes()))
      checksum = (checksum ^ byte) * 0x100000001b3;
  }
  at::Tensor all = at::zeros({group.size()}, at::kLong);
  all.data_ptr<int64_t>()[group.rank()] = static_cast<int64_t>(checksum);
  all = all.to(group.device());
  group.Sum(all);
  all = all.cpu();
  return {all.data_ptr<int64_t>(), all.data_ptr<int64_t>() + group.size()};
}

}  // namespace muster::trainer
