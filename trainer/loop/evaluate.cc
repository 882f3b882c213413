#include "trainer/loop/evaluate.h"

#include <ATen/ATen.h>

#include <cmath>

#include "trainer/data/loader.h"
#include "trainer/data/pixels.h"
#include "trainer/loop/plan.h"

namespace muster::trainer {
namespace {

constexpr int64_t kColumns = 4;  // The members of a Prediction.

at::Tensor PredictionRows(const at::Tensor& logits, const at::Tensor& labels) {
  const at::Tensor logs = logits.log_softmax(1);
  const at::Tensor predicted = logits.argmax(1);
  const auto log_of = [&](const at::Tensor& classes) {
    return logs.gather(1, classes.unsqueeze(1)).squeeze(1);
  };
  return at::stack({labels.to(at::kFloat), predicted.to(at::kFloat),
                    log_of(predicted).exp(), -log_of(labels.clamp_min(0))},
                   1);
}

}  // namespace

std::vector<Prediction> Evaluate(Classifier& model, const Dataset& data,
                                 const Recipe& recipe, const Group& group) {
  const at::NoGradGuard no_gradients;
  // Each rank's batch norms have averaged over its own images.
  for (const at::Tensor& buffer : model.buffers()) group.CopyFrom(0, buffer);
  const bool was_training = model.is_training();
  model.eval();
  // A GPU's convolutions would otherwise round to 10 bits, unlike model.onnx.
  const bool allowed_tf32 = at::globalContext().allowTF32CuDNN();
  at::globalContext().setAllowTF32CuDNN(false);
  const std::vector<int64_t> all =
      EpochOrder({.shuffle = false}, 0, data.size());
  const std::span<const int64_t> mine =
      ShareOf(all, group.rank(), group.size());
  // Without gradients, twice what training takes at once fits in memory.
  const int64_t at_once = std::clamp<int64_t>(
      2 * recipe.batch / group.size() / recipe.accumulate, 1, 256);
  const auto batches =
      static_cast<int>((std::ssize(mine) + at_once - 1) / at_once);
  const auto indices_of = [&](int64_t batch) {
    return ShareOf(mine, static_cast<int>(batch), batches);
  };
  Loader loader(
      data, batches,
      [&](int64_t batch) {
        return Loader::Request{
            {indices_of(batch).begin(), indices_of(batch).end()}};
      },
      group.device(), recipe.workers);
  at::Tensor rows = at::zeros({data.size(), kColumns}, group.device());
  for (int64_t number = 0; number < batches; ++number) {
    const Batch batch = loader.Next();
    rows.narrow(0, indices_of(number).front(), batch.labels.size(0))
        .copy_(PredictionRows(model.Forward(ModelInputs(batch)), batch.labels));
  }
  at::globalContext().setAllowTF32CuDNN(allowed_tf32);
  model.train(was_training);
  group.Sum(rows);
  rows = rows.cpu();
  std::vector<Prediction> predictions;
  for (const float* row = rows.data_ptr<float>();
       std::ssize(predictions) < data.size(); row += kColumns)
    predictions.push_back({std::llround(row[0]), std::llround(row[1]), row[2],
                           std::isnan(row[3]) ? INFINITY : row[3]});
  return predictions;
}

}  // namespace muster::trainer
