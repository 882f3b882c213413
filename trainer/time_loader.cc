// muster-time-loader DIR SIZE WORKERS EPOCHS DEVICE: the benchmark of the input
// pipeline, from a folder of photos to normalised batches. It prints the images
// and the seconds of each epoch. The first includes the look at the folder.

#include <ATen/ops/zeros.h>

#include <chrono>
#include <cstdlib>
#include <iostream>

#include "trainer/data/loader.h"
#include "trainer/data/photos.h"
#include "trainer/data/pixels.h"
#include "trainer/defaults.h"
#include "trainer/error.h"
#include "trainer/hardware.h"
#include "trainer/loop/plan.h"
#include "trainer/program.h"

namespace muster::trainer {
namespace {

int TimeEpochs(const std::vector<std::string>& words) {
  if (words.size() != 5)
    throw InputError(
        "usage: muster-time-loader DIR SIZE WORKERS EPOCHS cpu|cuda");
  const auto size = static_cast<int>(ParseWholeNumber(words[1], 8, 2048));
  const auto workers = static_cast<int>(ParseWholeNumber(words[2], 0, 256));
  const int64_t epochs = ParseWholeNumber(words[3], 1, 1000);
  const Group group(Launch(), words[4]);
  const at::Device device = group.device();
  Normaliser normalise({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});

  auto start = std::chrono::steady_clock::now();
  const Splits splits = Photos(words[0], 0, group).AsSplits({.size = size});
  const Dataset& data = *splits.train;
  const Recipe recipe = ChooseDefaults({}, {.training_images = data.size(),
                                            .gpu = device.is_cuda()})
                            .recipe;
  data.KeepOn(device, SpareDeviceBytes(device));
  const auto steps =
      static_cast<int>((data.size() + recipe.batch - 1) / recipe.batch);
  for (int64_t epoch = 0; epoch < epochs; ++epoch) {
    const std::vector<int64_t> order = EpochOrder(recipe, epoch, data.size());
    Loader loader(
        data, steps,
        [&](int64_t step) {
          const auto batch = ShareOf(order, static_cast<int>(step), steps);
          return Loader::Request{{batch.begin(), batch.end()}, epoch};
        },
        device, workers);
    at::Tensor images =
        at::zeros({}, at::TensorOptions(device).dtype(at::kLong));
    for (int step = 0; step < steps; ++step) {
      const Batch batch = loader.Next();
      normalise(ModelInputs(batch));
      images += batch.labels.ne(kNoLabel).sum();
    }
    const auto delivered = images.item<int64_t>();  // Waits for the device.
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> spent = now - std::exchange(start, now);
    std::cout << delivered << " " << spent.count() << "\n" << std::flush;
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace muster::trainer

int main(int argc, char** argv) {
  return muster::trainer::RunProgram("muster-time-loader", [&] {
    return muster::trainer::TimeEpochs({argv + 1, argv + argc});
  });
}
