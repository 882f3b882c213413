#include "trainer/gpu_check/photo_checks.h"

#include <ATen/ATen.h>

#include <array>
#include <cmath>

#include "trainer/data/loader.h"
#include "trainer/data/photos.h"
#include "trainer/data/pixels.h"
#include "trainer/error.h"
#include "trainer/files.h"
#include "trainer/loop/plan.h"
#include "trainer/loop/train.h"
#include "trainer/models/network.h"

namespace muster::trainer {
namespace {

constexpr int kSide = 24;
constexpr int kPhotosOfClass = 40;
// Of 255. The CPU's filter is wider where it shrinks, and it rounds.
constexpr double kPixelTolerance = 3;

// Slow waves, so that any other box or a mirror image differs plainly. The
// class's channel is the brightest. BMP needs no library.
std::string MadeUpBmp(int label, int number) {
  const uint32_t width = 32 + (4 * (number % 9));
  const uint32_t height = 64 - (4 * (number % 7));
  const std::array<uint32_t, 13> header = {
      54 + (width * height * kRgb), 0, 54, 40, width, height, 1 | (24 << 16)};
  std::string bytes = "BM";
  bytes.append(reinterpret_cast<const char*>(header.data()), sizeof(header));
  for (uint32_t y = 0; y < height; ++y) {
    for (uint32_t x = 0; x < width; ++x) {
      const double wave = std::sin((0.11 * x) + number) + std::cos(0.08 * y);
      for (int channel = 0; channel < kRgb; ++channel)
        bytes += static_cast<char>(
            std::lround((channel == label ? 170 : 80) + (35 * wave)));
    }
  }
  return bytes;
}

void WritePhotos(const std::filesystem::path& folder) {
  for (int label = 0; label < kRgb; ++label) {
    std::filesystem::create_directories(folder / std::to_string(label));
    for (int number = 0; number < kPhotosOfClass; ++number)
      WriteWholeFile(folder / Concat(label, "/", number, ".bmp"),
                     MadeUpBmp(label, number));
  }
}

// Over one epoch of batches that come from the loader's threads.
void CompareWithCpu(Checker& checker, const Dataset& data, uint64_t seed,
                    const std::string& how) {
  constexpr int kBatches = 7;
  const std::vector<int64_t> order = EpochOrder({.seed = seed}, 0, data.size());
  const auto request = [&](int64_t batch) {
    const auto indices = ShareOf(order, static_cast<int>(batch), kBatches);
    return Loader::Request{{indices.begin(), indices.end()}, seed};
  };
  Loader loader(data, kBatches, request, checker.group().device(), 3);
  std::vector<at::Tensor> differences;
  bool has_labels = true;
  for (int batch = 0; batch < kBatches; ++batch) {
    const Batch there = loader.Next();
    const Batch here = data.Get(request(batch).indices, seed);
    differences.push_back(
        (ModelInputs(there).cpu() - ModelInputs(here)).abs().max());
    has_labels = has_labels && there.labels.cpu().equal(here.labels);
  }
  const double difference = 255 * at::stack(differences).max().item<double>();
  checker.Expect(has_labels && difference <= kPixelTolerance,
                 Concat("photos ", how, " are within ", Fixed(difference, 1),
                        " of 255 of the CPU's"));
}

ModelSpec SpecOfPhotos(const Splits& data) {
  return {.name = "small",
          .channels = kRgb,
          .height = kSide,
          .width = kSide,
          .classes = data.classes,
          .mean = {0.5, 0.5, 0.5},
          .deviation = {0.25, 0.25, 0.25}};
}

void CheckGraphOfPhotos(Checker& checker, const Splits& data) {
  ModelSpec spec = SpecOfPhotos(data);
  spec.name = "cnn";
  spec.dropout = false;
  // An epoch's last batch is a smaller one, which is not replayed.
  Recipe recipe = {.batch = 20, .max_steps = 12};
  Network eager(spec, 1);
  Train(eager, data, recipe, checker.group());
  recipe.cuda_graph = true;
  Network replayed(spec, 1);
  Train(replayed, data, recipe, checker.group());
  const double difference = LargestDifference(eager, replayed);
  checker.Expect(difference <= kWeightTolerance,
                 Concat("photos, CUDA graph: the weights are within ",
                        difference, " of those without one"));
}

}  // namespace

void CheckPhotos(Checker& checker) {
  const Group& group = checker.group();
  const std::filesystem::path folder = checker.scratch() / "photos";
  WritePhotos(folder);
  const Photos photos(folder, 0, group);
  // One is damaged only now, after its header has been read.
  std::filesystem::resize_file(folder / photos.folder().train[5].path, 100);
  const Splits data = photos.AsSplits({.size = kSide, .crop_as_on_gpu = true});

  CompareWithCpu(checker, *data.train, 1, "that are cropped on the device");
  CompareWithCpu(checker, *data.validation, 1, "for scoring");
  data.train->KeepOn(group.device(), INT64_MAX);
  CompareWithCpu(checker, *data.train, 2, "that are being kept on the device");
  CompareWithCpu(checker, *data.train, 3, "that were kept on the device");
  checker.Expect(data.skipped->Gather(group).size() == 1,
                 "a damaged photo is skipped");

  Network model(SpecOfPhotos(data), 0);
  const double accuracy =
      Train(model, data, {.epochs = 8, .batch = 16, .workers = 2}, group)
          .last_accuracy.value_or(0);
  checker.Expect(accuracy >= 0.9,
                 Concat("small on photos: ", Percent(accuracy), " held out"));
  if (group.size() == 1) CheckGraphOfPhotos(checker, data);
}

}  // namespace muster::trainer
