// A model and a data set of your own in Muster's distributed loop. It learns
// which of three spiral arms a point is on.

#include <torch/nn/modules/linear.h>

#include "trainer/fit.h"
#include "trainer/program.h"

namespace mt = muster::trainer;

struct Spirals : mt::Dataset {
  explicit Spirals(int64_t count) : arms(at::arange(count).remainder(3)) {
    const at::Tensor radius = at::linspace(0.1, 1, count);
    const at::Tensor angle = (4 * radius) + (2 * M_PI / 3 * arms);
    points = at::stack({radius * angle.cos(), radius * angle.sin()}, 1);
  }
  int64_t size() const override { return arms.size(0); }
  mt::Batch Get(std::span<const int64_t> indices,
                std::optional<uint64_t> /*seed*/) const override {
    const at::Tensor rows =
        at::tensor(at::IntArrayRef(indices.data(), indices.size()));
    return {points.index_select(0, rows), arms.index_select(0, rows)};
  }
  at::Tensor arms;
  at::Tensor points;
};

struct Model : mt::Classifier {
  at::Tensor Forward(const at::Tensor& points) override {
    return out(hidden(points).relu());
  }
  torch::nn::Linear hidden =
      register_module("hidden", torch::nn::Linear(2, 64));
  torch::nn::Linear out = register_module("out", torch::nn::Linear(64, 3));
};

int main() {
  return mt::RunProgram("spirals", [] {
    const mt::Launch launch = mt::Launch::From();
    const mt::Group group(launch);
    at::manual_seed(0);
    Model model;
    const mt::Splits data = {.classes = {"red", "green", "blue"},
                             .train = std::make_shared<Spirals>(3000),
                             .validation = std::make_shared<Spirals>(500)};
    return mt::Fit(model, data, {.epochs = 10, .learning_rate = 0.2}, launch,
                   group, "outputs");
  });
}
