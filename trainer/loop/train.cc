#include "trainer/loop/train.h"

#include <ATen/ATen.h>

#include <chrono>
#include <cmath>

#include "trainer/data/loader.h"
#include "trainer/error.h"
#include "trainer/hardware.h"
#include "trainer/loop/evaluate.h"
#include "trainer/loop/plan.h"
#include "trainer/loop/stepper.h"
#include "trainer/loop/training_state.h"
#include "trainer/seeds.h"

namespace muster::trainer {
namespace {

// Reading the loss makes a GPU wait, so it is not read in every step.
constexpr int64_t kStepsPerProgress = 20;

class Stopwatch {
 public:
  // The seconds since the last lap.
  double Lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(last_, now))
        .count();
  }

 private:
  std::chrono::steady_clock::time_point last_ =
      std::chrono::steady_clock::now();
};

Classifier& ReadyToTrain(Classifier& model, at::Device device) {
  model.to(device);
  model.train();
  return model;
}

class Loop {
 public:
  Loop(Classifier& model, const Splits& data, const Recipe& recipe,
       const Group& group,
       const std::function<void(const Progress&)>& on_progress,
       Checkpointer* checkpointer)
      : model_(ReadyToTrain(model, group.device())),
        data_(data),
        recipe_(recipe),
        group_(group),
        on_progress_(on_progress),
        checkpointer_(checkpointer),
        steps_per_epoch_((data.train->size() + recipe.batch - 1) /
                         recipe.batch),
        keeps_best_(data.validation != nullptr &&
                    (data.validation_chooses || recipe.WantsBest())),
        optimizer_(model.TrainedTensors(), recipe),
        state_(model, optimizer_, keeps_best_),
        stepper_(model, optimizer_, recipe, group),
        loss_sum_(at::zeros({}, group.device())) {
    if (checkpointer != nullptr) checkpointer->Begin(state_.tensors());
    for (const auto& [name, tensor] : state_.tensors())
      group.CopyFrom(0, tensor);
    CheckResumable();
    first_step_ =
        (state_.epochs_done * steps_per_epoch_) +
        std::min(state_.images_into_epoch / recipe.batch, steps_per_epoch_);
    progress_ = {
        .epoch = (first_step_ + steps_per_epoch_ - 1) / steps_per_epoch_,
        .steps_done = first_step_,
        .total_steps = steps_per_epoch_ * recipe.epochs};
    // Two steps give the pace again, in case the budget has grown.
    if (recipe.budget && first_step_ > 0)
      progress_.total_steps = std::min(
          progress_.total_steps, std::max(state_.total_steps, first_step_ + 2));
    ReadSpeed();
  }

  Outcome Run() {
    const bool signalled = !RunSteps();
    if (!AreFinite(model_.AllTensors())) ThrowDiverged();
    if (checkpointer_ != nullptr && progress_.steps_done > first_step_)
      checkpointer_->SaveLast(state_.tensors(), progress_.steps_done);
    if (signalled) return {Outcome::kSignalled, progress_};
    // Otherwise the only score would be of the images that chose.
    const bool chooses =
        keeps_best_ && (data_.test != nullptr || recipe_.WantsBest());
    Outcome outcome = {.last = progress_,
                       .epoch_kept = progress_.epoch,
                       .validation_chose = chooses};
    if (progress_.total_steps < steps_per_epoch_ * recipe_.epochs)
      outcome.ending = Outcome::kOutOfTime;
    if (IsOutOfPatience() && progress_.steps_done < progress_.total_steps)
      outcome.ending = Outcome::kOutOfPatience;
    if (data_.validation == nullptr) return outcome;

    // After the checkpoint, so that a run that goes on from it does not count
    // this part of an epoch.
    if (!progress_.ends_epoch) Validate();
    outcome.last_accuracy = progress_.validation->accuracy;
    if (chooses &&
        (progress_.ends_epoch ? state_.best_epoch != progress_.epoch
                              : !state_.IsBest(*progress_.validation))) {
      state_.RestoreBest();
      outcome.epoch_kept = state_.best_epoch;
      Validate();
    }
    outcome.validation = std::move(predictions_);
    return outcome;
  }

 private:
  void CheckResumable() {
    const auto describe = [this] {
      return Concat("--batch ", state_.batch, ", --seed ", state_.seed, " and ",
                    Count(state_.images, "training image"));
    };
    const std::string before = state_.batch == 0 ? "" : describe();
    state_.batch = recipe_.batch;
    state_.seed = static_cast<int64_t>(recipe_.seed);
    state_.images = data_.train->size();
    if (!before.empty() && before != describe())
      throw InputError(Concat("the checkpoint is of a run with ", before,
                              ", and this one has ", describe(),
                              "; give the same, or start without --resume"));
  }

  // Returns false after SIGTERM.
  bool RunSteps() {
    // A budget may still lengthen the run.
    Loader loader(
        *data_.train,
        std::min(steps_per_epoch_ * recipe_.epochs,
                 recipe_.max_steps.value_or(INT64_MAX)) -
            first_step_,
        [this](int64_t count) { return RequestFor(first_step_ + count); },
        group_.device(), recipe_.workers);
    step_clock_.Lap();
    while (!IsOver()) {
      Step(loader);
      if (progress_.steps_done == first_step_ + 1) KeepDataOnDevice();
      if (IsProgressDue()) Report();
      if (checkpointer_ == nullptr) continue;
      const Checkpointer::Need need = checkpointer_->AfterStep();
      if (IsOver()) break;
      if (need == Checkpointer::Need::kSaveAndStop) return false;
      if (need == Checkpointer::Need::kSave)
        checkpointer_->Save(state_.tensors(), progress_.steps_done);
    }
    return true;
  }

  // Only after a step is it known how much room the model leaves.
  void KeepDataOnDevice() const {
    for (const auto& split : {data_.train, data_.validation}) {
      if (split != nullptr)
        split->KeepOn(group_.device(), SpareDeviceBytes(group_.device()));
    }
  }

  int64_t LastStep() const {
    return std::min(progress_.total_steps,
                    recipe_.max_steps.value_or(INT64_MAX));
  }
  bool IsOutOfPatience() const {
    return keeps_best_ && recipe_.patience &&
           state_.epochs_done - state_.best_epoch >= *recipe_.patience;
  }
  bool IsOver() const {
    return progress_.steps_done >= LastStep() || IsOutOfPatience();
  }

  int64_t BatchSize(int64_t step) const {
    return std::min(
        recipe_.batch,
        data_.train->size() - (step % steps_per_epoch_ * recipe_.batch));
  }

  // On the loader's threads.
  Loader::Request RequestFor(int64_t step) {
    const int64_t epoch = step / steps_per_epoch_;
    const int64_t first = step % steps_per_epoch_ * recipe_.batch;
    if (first == 0 || order_.empty())
      order_ = EpochOrder(recipe_, epoch, data_.train->size());
    const std::span<const int64_t> batch =
        std::span(order_).subspan(first, BatchSize(step));
    std::span<const int64_t> share =
        ShareOf(batch, group_.rank(), group_.size());
    if (share.empty()) share = batch.first(1);
    return {{share.begin(), share.end()},
            DeriveSeed(recipe_.seed, Purpose::kAugmentation, epoch)};
  }

  void Step(Loader& loader) {
    const int64_t step = progress_.steps_done;
    const int64_t images = BatchSize(step);
    Stopwatch waiting;
    Batch share = loader.Next();
    recent_input_seconds_ += waiting.Lap();
    // A rank without images must still take part, with a gradient of zero.
    if (group_.rank() >= images)
      share.labels = at::full_like(share.labels, kNoLabel);
    progress_.learning_rate =
        LearningRate(recipe_, step, progress_.total_steps);
    optimizer_.SetLearningRate(progress_.learning_rate);
    loss_sum_ += stepper_.Step(
        share, images,
        DeriveSeed(recipe_.seed, Purpose::kDropout, step, group_.rank()));
    recent_images_ += images;

    progress_.epoch = (step / steps_per_epoch_) + 1;
    progress_.steps_done = step + 1;
    progress_.ends_epoch = progress_.steps_done % steps_per_epoch_ == 0;
    progress_.resumed = step == first_step_ && step > 0;
    state_.epochs_done = progress_.steps_done / steps_per_epoch_;
    state_.images_into_epoch =
        progress_.steps_done % steps_per_epoch_ * recipe_.batch;
  }

  bool IsProgressDue() const {
    const int64_t steps_here = progress_.steps_done - first_step_;
    // A budget needs the pace early, and often when steps are slow.
    return steps_here == 1 || progress_.ends_epoch ||
           progress_.steps_done == LastStep() ||
           progress_.steps_done % kStepsPerProgress == 0 ||
           (recipe_.budget && (steps_here < kStepsPerProgress || pace_ > 0.1));
  }

  void Report() {
    const double loss_sum = loss_sum_.item<double>();
    loss_sum_.zero_();
    CountTime();
    state_.seconds += run_clock_.Lap();
    // All go by rank 0's clock.
    const bool times = recipe_.budget && group_.rank() == 0;
    const std::vector<double> sums = group_.Sum(std::vector{
        loss_sum, times ? recipe_.budget->count() - state_.seconds : 0});
    progress_.loss =
        sums[0] / static_cast<double>(std::exchange(recent_images_, 0));
    if (!std::isfinite(progress_.loss)) ThrowDiverged();
    ReadSpeed();
    if (recipe_.budget) FitBudget(sums[1]);
    state_.total_steps = progress_.total_steps;
    progress_.validation.reset();
    if (progress_.ends_epoch && data_.validation != nullptr) {
      Validate();
      if (keeps_best_ && state_.IsBest(*progress_.validation))
        state_.KeepAsBest(progress_.epoch, *progress_.validation);
    }
    if (on_progress_) on_progress_(progress_);
    step_clock_.Lap();
  }

  void CountTime() {
    const double input = std::exchange(recent_input_seconds_, 0);
    const std::chrono::duration<double> communication =
        stepper_.communication() -
        std::exchange(communication_counted_, stepper_.communication());
    // The first step also sets everything up, so it counts only if it is alone.
    if (progress_.steps_done == first_step_ + 1 && !IsOver()) return;
    state_.step_seconds += step_clock_.Lap();
    state_.input_seconds += input;
    state_.communication_seconds += communication.count();
    state_.images_timed += recent_images_;
  }

  void ReadSpeed() {
    if (state_.step_seconds == 0) return;
    progress_.images_per_second =
        static_cast<double>(state_.images_timed) / state_.step_seconds;
    TimeShares& shares = progress_.time_shares;
    shares.input = state_.input_seconds / state_.step_seconds;
    shares.communication = std::min(
        1 - shares.input, state_.communication_seconds / state_.step_seconds);
    shares.compute = 1 - shares.input - shares.communication;
  }

  // The first step is slow, and says nothing of the pace.
  void FitBudget(double seconds_left) {
    const int64_t steps_since_first = progress_.steps_done - first_step_ - 1;
    if (steps_since_first == 0) {
      left_at_first_step_ = seconds_left;
      return;
    }
    pace_ = (left_at_first_step_ - seconds_left) /
            static_cast<double>(steps_since_first);
    const double steps_left = std::clamp(seconds_left / pace_, 0.0, 1e15);
    progress_.total_steps =
        std::min(steps_per_epoch_ * recipe_.epochs,
                 progress_.steps_done + static_cast<int64_t>(steps_left));
  }

  void Validate() {
    predictions_ = Evaluate(model_, *data_.validation, recipe_, group_);
    progress_.validation.emplace(predictions_, data_.classes.size());
  }

  [[noreturn]] void ThrowDiverged() const {
    throw InputError(
        Concat("the loss is no longer a number by step ", progress_.steps_done,
               "; try a lower --lr, such as ",
               std::min(recipe_.learning_rate / 10, 0.01), ", or --clip 1",
               recipe_.bfloat16 ? ", or --precision float32" : ""));
  }

  Classifier& model_;
  const Splits& data_;
  const Recipe& recipe_;
  const Group& group_;
  const std::function<void(const Progress&)>& on_progress_;
  Checkpointer* const checkpointer_;
  const int64_t steps_per_epoch_;
  const bool keeps_best_;
  Stopwatch run_clock_;
  Optimizer optimizer_;
  TrainingState state_;
  Stepper stepper_;
  int64_t first_step_ = 0;
  Progress progress_;
  std::vector<int64_t> order_;  // The loader's own.
  std::vector<Prediction> predictions_;

  // Since the last Progress.
  at::Tensor loss_sum_;
  int64_t recent_images_ = 0;
  double recent_input_seconds_ = 0;
  Stopwatch step_clock_;
  std::chrono::nanoseconds communication_counted_{};

  double left_at_first_step_ = 0;
  double pace_ = 0;  // Seconds for each step, evaluations included.
};

}  // namespace

Outcome Train(Classifier& model, const Splits& data, const Recipe& recipe,
              const Group& group,
              const std::function<void(const Progress&)>& on_progress,
              Checkpointer* checkpointer) {
  if (data.train == nullptr || data.train->size() == 0)
    throw InputError("there is nothing to train on");
  return Loop(model, data, recipe, group, on_progress, checkpointer).Run();
}

}  // namespace muster::trainer
