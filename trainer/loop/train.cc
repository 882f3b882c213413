#include "trainer/loop/train.h"

#include <torch/utils.h>

#include <chrono>
#include <cmath>
#include <cstring>

#include "trainer/error.h"
#include "trainer/loop/data_parallel.h"
#include "trainer/loop/optimizer.h"
#include "trainer/loop/plan.h"

namespace muster::trainer {
namespace {

using Clock = std::chrono::steady_clock;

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

// Where a run stands. The learning rate, the order of the images and all that
// is random follow from this and the seed.
struct Position {
  int64_t epochs_done = 0;
  int64_t images_into_epoch = 0;
  // For the speed, over all attempts.
  int64_t images_timed = 0;
  int64_t nanoseconds = 0;
};

// All that a checkpoint holds.
class TrainingState {
 public:
  TrainingState(const Classifier& model, const Optimizer& optimizer) {
    for (const auto& [name, tensor] : ParametersAndBuffersOf(model))
      tensors_["model." + name] = tensor.detach();
    for (const auto& [name, tensor] : optimizer.velocities())
      tensors_["velocity." + name] = tensor;
    tensors_["position"] = position_;
  }

  const NamedTensors& tensors() const { return tensors_; }

  const NamedTensors& At(const Position& position) {
    std::memcpy(position_.data_ptr(), &position, sizeof(position));
    return tensors_;
  }

  Position CopyFromRankZero(const Group& group) {
    for (const auto& [name, tensor] : tensors_) {
      const at::Tensor on_device = tensor.to(group.device());
      group.CopyFromRankZero(on_device);
      if (!on_device.is_same(tensor)) tensor.copy_(on_device);
    }
    const int64_t* numbers = position_.data_ptr<int64_t>();
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
  }

 private:
  at::Tensor position_ =
      at::zeros({sizeof(Position) / sizeof(int64_t)}, at::kLong);
  NamedTensors tensors_;
};

// Adds up losses, images and time between one Progress and the next.
class Meter {
 public:
  Meter(const Group& group, const Position& start)
      : group_(group),
        loss_sum_(at::zeros({1}, group.device())),
        images_(start.images_timed),
        spent_(start.nanoseconds) {}

  void Add(const at::Tensor& loss_sum, int64_t images) {
    loss_sum_ += loss_sum.detach();
    recent_images_ += images;
  }

  // Stops the clock, until Resume.
  void Read(Progress& progress) {
    group_.Sum(loss_sum_);
    progress.loss =
        loss_sum_.item<double>() / static_cast<double>(recent_images_);
    if (!std::isfinite(progress.loss))
      throw std::runtime_error(Concat("the loss is no longer a number at step ",
                                      progress.steps_done,
                                      "; try a lower --lr"));
    loss_sum_.zero_();
    images_ += std::exchange(recent_images_, 0);
    spent_ += Clock::now() - resumed_;
    progress.images_per_second = ImagesPerSecond();
  }

  void Resume() { resumed_ = Clock::now(); }

  double ImagesPerSecond() const {
    return images_ == 0 ? 0
                        : static_cast<double>(images_) /
                              std::chrono::duration<double>(spent_).count();
  }
  int64_t images() const { return images_; }
  std::chrono::nanoseconds spent() const { return spent_; }

 private:
  const Group& group_;
  at::Tensor loss_sum_;
  int64_t recent_images_ = 0;
  int64_t images_;
  std::chrono::nanoseconds spent_;
  Clock::time_point resumed_ = Clock::now();
};

}  // namespace

Progress Train(Classifier& model, const Dataset& data, const Schedule& schedule,
               const Group& group,
               const std::function<void(const Progress&)>& on_progress,
               Checkpointer* checkpointer) {
  model.to(group.device());
  model.train();
  Optimizer optimizer(ParametersOf(model));
  TrainingState state(model, optimizer);
  if (checkpointer != nullptr) checkpointer->Begin(state.tensors());
  const Position start = state.CopyFromRankZero(group);
  DataParallel parallel(model.parameters(), group);
  Meter meter(group, start);

  const int64_t steps_per_epoch =
      (data.size() + schedule.batch - 1) / schedule.batch;
  const int64_t first_step =
      (start.epochs_done * steps_per_epoch) +
      std::min(start.images_into_epoch / schedule.batch, steps_per_epoch);
  Progress progress = {.steps_done = first_step,
                       .total_steps = steps_per_epoch * schedule.epochs,
                       .images_per_second = meter.ImagesPerSecond()};
  const int64_t last_step =
      std::min(progress.total_steps, schedule.max_steps.value_or(INT64_MAX));
  const auto state_now = [&]() -> const NamedTensors& {
    return state.At({progress.steps_done / steps_per_epoch,
                     progress.steps_done % steps_per_epoch * schedule.batch,
                     meter.images(), meter.spent().count()});
  };

  std::vector<int64_t> order;
  for (int64_t step = first_step; step < last_step && !progress.stopped;
       ++step) {
    const int64_t first = step % steps_per_epoch * schedule.batch;
    if (first == 0 || order.empty())
      order = EpochOrder(schedule, step / steps_per_epoch, data.size());
    const std::span<const int64_t> batch = std::span(order).subspan(
        first, std::min(schedule.batch, data.size() - first));
    progress.learning_rate = LearningRate(schedule, step, progress.total_steps);

    at::manual_seed(StepSeed(schedule, step, group.rank()));
    parallel.BeginStep();
    const at::Tensor loss_sum = LossSum(model, data, batch, group);
    // Averaged over the ranks this is the batch's mean, however it was shared.
    parallel.Backward(loss_sum * (static_cast<double>(group.size()) /
                                  static_cast<double>(batch.size())));
    optimizer.Step(progress.learning_rate);
    meter.Add(loss_sum, std::ssize(batch));

    progress.epoch = (step / steps_per_epoch) + 1;
    progress.steps_done = step + 1;
    progress.ends_epoch = progress.steps_done % steps_per_epoch == 0;
    progress.resumed = step == first_step && step > 0;
    const bool last = progress.steps_done == last_step;
    if (progress.ends_epoch || progress.resumed || last ||
        progress.steps_done % kStepsPerProgress == 0) {
      meter.Read(progress);
      if (on_progress) on_progress(progress);
      meter.Resume();
    }

    if (checkpointer == nullptr) continue;
    const Checkpointer::Need need = checkpointer->AfterStep();
    progress.stopped = !last && need == Checkpointer::Need::kSaveAndStop;
    if (!last && need == Checkpointer::Need::kSave)
      checkpointer->Save(state_now(), progress.steps_done);
  }
  if (checkpointer != nullptr && progress.steps_done > first_step)
    checkpointer->SaveLast(state_now(), progress.steps_done);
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
