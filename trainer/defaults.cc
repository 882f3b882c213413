#include "trainer/defaults.h"

#include <algorithm>
#include <cmath>

namespace muster::trainer {
namespace {

// Below this a ResNet has too little to learn from, unless it starts trained.
constexpr int64_t kImagesForResNet = 5000;
// About how many images a run sees in all.
constexpr int64_t kImagesFromScratch = 500'000;
constexpr int64_t kImagesFromWeights = 100'000;
// A larger batch leaves too few steps to learn in.
constexpr int64_t kLeastStepsOfEpoch = 16;

std::string ChooseModel(const Options& options, const DefaultsContext& given) {
  if (options.StartsFromWeights()) return "resnet18";
  if (!given.photos) return "cnn";
  const bool large =
      given.usual_side > 96 && given.training_images >= kImagesForResNet;
  return large && given.gpu ? "resnet18" : "small";
}

int ChooseSize(const Options& options, int usual_side) {
  if (!options.model.starts_with("resnet"))
    return std::clamp(usual_side, 8, options.model == "small" ? 64 : 32);
  // The size that published weights were trained at.
  return options.StartsFromWeights()
             ? 224
             : std::clamp(usual_side / 32 * 32, 32, 224);
}

int64_t ChooseBatch(const DefaultsContext& given) {
  const int64_t images = given.training_images;
  if (images >= kImagesForResNet) return given.gpu ? 128 : 64;
  // With so few steps in an epoch, the last must not be a tiny one.
  const int64_t steps = (images + 31) / 32;
  return (images + steps - 1) / steps;
}

// How many of one GPU's batches a step takes. A resumed run keeps its own, on
// however many GPUs.
int64_t ChooseScale(int64_t batch, const DefaultsContext& given) {
  const int64_t most = std::max<int64_t>(
      1, given.training_images / (batch * kLeastStepsOfEpoch));
  // For so many photos, a CPU's batch is another than a GPU's.
  const bool is_as_on_gpu =
      given.gpu || !given.photos || given.training_images < kImagesForResNet;
  if (is_as_on_gpu && given.resumed_batch > 0 &&
      given.resumed_batch % batch == 0)
    return std::min(given.resumed_batch / batch, most);
  return given.gpu ? std::min<int64_t>(given.ranks, most) : 1;
}

void ScaleWithGpus(const DefaultsContext& given, Options& options) {
  Recipe& recipe = options.recipe;
  const int64_t scale = ChooseScale(recipe.batch, given);
  recipe.batch *= scale;
  if (options.Has("lr")) return;
  // Only SGD through batch norms, from scratch, bears a rate in proportion.
  const bool in_proportion = recipe.optimizer == OptimizerKind::kSgd &&
                             options.model != "mlp" && options.model != "cnn" &&
                             !options.StartsFromWeights();
  recipe.learning_rate *=
      std::pow(static_cast<double>(scale), in_proportion ? 1 : 0.5);
}

}  // namespace

double DefaultLearningRate(const Options& options) {
  const bool fine_tunes = options.StartsFromWeights() && !options.freeze;
  if (options.recipe.optimizer == OptimizerKind::kAdamW)
    return fine_tunes ? 0.0002 : 0.002;
  if (options.freeze) return 0.01;
  return fine_tunes ? 0.005 : 0.05;
}

Options ChooseDefaults(Options options, const DefaultsContext& context) {
  Recipe& recipe = options.recipe;
  if (options.model.empty()) options.model = ChooseModel(options, context);
  if (!options.Has("lr")) recipe.learning_rate = DefaultLearningRate(options);
  if (!options.Has("weight-decay")) {
    recipe.weight_decay =
        context.photos && !options.StartsFromWeights() ? 5e-4 : 1e-4;
    if (recipe.optimizer == OptimizerKind::kAdamW) recipe.weight_decay = 0.05;
  }
  if (!options.Has("workers")) {
    // On a CPU they take their time from the training, so few are of use.
    recipe.workers =
        std::clamp(context.gpu ? context.cpus : context.cpus / 4, 1, 16);
    if (!context.photos) recipe.workers = context.gpu ? 1 : 0;
  }
  // The two smallest models gain less than the conversions cost.
  recipe.bfloat16 = options.precision == "bfloat16" ||
                    (options.precision == "auto" && context.has_bfloat16 &&
                     options.model != "mlp" && options.model != "cnn");
  if (!options.Has("batch")) {
    if (context.photos) recipe.batch = ChooseBatch(context);
    ScaleWithGpus(context, options);
  }
  if (!context.photos) return options;

  if (options.size == 0) options.size = ChooseSize(options, context.usual_side);
  if (!options.Has("epochs")) {
    const int64_t images = context.training_images;
    recipe.epochs =
        options.StartsFromWeights()
            ? std::clamp<int64_t>(kImagesFromWeights / images, 3, 10)
            : std::clamp<int64_t>(kImagesFromScratch / images, 20, 80);
  }
  return options;
}

}  // namespace muster::trainer
