#include "trainer/loop/stepper.h"

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

#include "trainer/data/pixels.h"
#include "trainer/error.h"
#include "trainer/hardware.h"

namespace muster::trainer {
namespace {

// Weights and their updates stay float32.
class Autocast {
 public:
  Autocast(at::DeviceType device, bool enabled) : device_(device) {
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
    // Each weight is used once, and a CUDA graph must not find a stale copy.
    at::autocast::set_autocast_cache_enabled(false);
    at::autocast::set_autocast_enabled(device, enabled);
  }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() { at::autocast::set_autocast_enabled(device_, false); }

 private:
  at::DeviceType device_;
};

// In the order of the layers, which the first buckets go by.
std::vector<at::Tensor> TrainedInOrder(const Classifier& model) {
  std::vector<at::Tensor> parameters = model.parameters();
  std::erase_if(parameters, [](const at::Tensor& parameter) {
    return !parameter.requires_grad();
  });
  return parameters;
}

}  // namespace

void RefuseCudaGraph(const Group& group) {
  throw InputError(Concat("--cuda-graph is for one GPU, and this run has ",
                          group.description(), "; leave it out"));
}

Stepper::Stepper(Classifier& model, Optimizer& optimizer, const Recipe& recipe,
                 const Group& group)
    : model_(model),
      optimizer_(optimizer),
      recipe_(recipe),
      group_(group),
      parallel_(TrainedInOrder(model), group) {
  if (recipe.cuda_graph && group.size() > 1) RefuseCudaGraph(group);
}

at::Tensor Stepper::Step(const Batch& share, int64_t batch_size,
                         uint64_t seed) {
  // An epoch's last batch may have another shape than the one recorded.
  const bool replays = recipe_.cuda_graph && batch_size == recipe_.batch;
  if (replays && !replay_) Record(share);
  at::manual_seed(seed);
  if (!replays) return Compute(share, batch_size);
  recorded_batch_.inputs.copy_(share.inputs);
  recorded_batch_.labels.copy_(share.labels);
  if (share.boxes.defined()) recorded_batch_.boxes.copy_(share.boxes);
  replay_();
  return recorded_loss_;
}

at::Tensor Stepper::Compute(const Batch& share, int64_t batch_size) {
  parallel_.BeginStep();
  const int64_t pieces = std::min(recipe_.accumulate, share.labels.size(0));
  const std::vector<at::Tensor> inputs =
      ModelInputs(share).tensor_split(pieces);
  const std::vector<at::Tensor> labels = share.labels.tensor_split(pieces);
  // Averaged over the ranks this gives the batch's mean, however it was shared.
  const double scale =
      static_cast<double>(group_.size()) / static_cast<double>(batch_size);
  at::Tensor total;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const at::Tensor loss = LossSum(inputs[piece], labels[piece]);
    total = piece == 0 ? loss.detach() : total + loss.detach();
    if (piece + 1 < pieces) {
      (loss * scale).backward();
    } else {
      parallel_.Backward(loss * scale);
    }
  }
  optimizer_.Step();
  return total;
}

at::Tensor Stepper::LossSum(const at::Tensor& inputs,
                            const at::Tensor& labels) {
  const Autocast autocast(group_.device().type(), recipe_.bfloat16);
  return at::cross_entropy_loss(model_.Forward(inputs).to(at::kFloat), labels,
                                {}, at::Reduction::Sum, kNoLabel);
}

void Stepper::Record(const Batch& share) {
  // Recording takes a few real steps, which are undone.
  NamedTensors state = model_.AllTensors();
  state.insert(optimizer_.state().begin(), optimizer_.state().end());
  NamedTensors before;
  for (const auto& [name, tensor] : state) before[name] = tensor.clone();
  recorded_batch_ = {share.inputs.clone(), share.labels.clone(),
                     share.boxes.defined() ? share.boxes.clone() : at::Tensor(),
                     share.side};
  replay_ = CaptureGraph(group_.device(), [this] {
    recorded_loss_ = Compute(recorded_batch_, recipe_.batch);
  });
  for (const auto& [name, tensor] : state) tensor.copy_(before.at(name));
}

}  // namespace muster::trainer
