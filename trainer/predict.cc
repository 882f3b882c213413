#include "trainer/predict.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <span>

#include "trainer/data/folder_listing.h"
#include "trainer/error.h"
#include "trainer/export/json.h"
#include "trainer/images/decode.h"
#include "trainer/images/resample.h"
#include "trainer/weights/weights.h"

namespace muster::trainer {
namespace {

constexpr size_t kImagesAtOnce = 16;
constexpr char kPredictUsage[] =
    "Usage: muster-train predict --model DIR [--json] IMAGE_OR_DIR...\n\n"
    "Prints the class of each image, by a model that muster-train left.\n\n"
    "Options:\n"
    "  --model DIR  The folder of results, or its model.safetensors.\n"
    "  --json       Print an array of {image, class, confidence, logits}.\n\n"
    "Examples:\n"
    "  muster-train predict --model results new/*.jpg\n";

struct Question {
  std::string model;
  bool json = false;
  std::vector<std::filesystem::path> images;
};

void AddImages(const std::filesystem::path& path, Question& question) {
  std::error_code error;
  if (!std::filesystem::exists(path, error))
    throw InputError(path.native() +
                     " does not exist; name images, or folders of them");
  if (!std::filesystem::is_directory(path, error)) {
    question.images.push_back(path);
    return;
  }
  const FolderListing found = FolderListing::Of(path);
  for (const std::string& image : found.images)
    question.images.push_back(path / image);
}

Question ParseQuestion(const std::vector<std::string>& words) {
  Question question;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--json") {
      question.json = true;
    } else if (*word == "--model") {
      if (++word == words.end()) throw InputError("--model needs a value");
      question.model = *word;
    } else if (word->starts_with("--model=")) {
      question.model = word->substr(word->find('=') + 1);
    } else if (word->starts_with("--")) {
      throw InputError(Concat("unknown option ", *word,
                              "; see `muster-train predict --help`"));
    } else {
      AddImages(*word, question);
    }
  }
  if (question.model.empty() || question.images.empty())
    throw InputError(
        "predict needs --model DIR, and at least one JPEG, PNG, WebP or BMP "
        "image; see `muster-train predict --help`");
  return question;
}

// As a held-out image was in training. Throws BadImage.
at::Tensor InputFor(const std::filesystem::path& path, const ModelSpec& spec) {
  const auto width = static_cast<int>(spec.width);
  const auto height = static_cast<int>(spec.height);
  const Image image =
      ReadImage(path, std::min(width, height),
                1.0 * std::max(width, height) / std::min(width, height));
  const at::Tensor pixels = at::empty({height, width, kRgb}, at::kByte);
  Resample(image, MiddleOf(image, width, height), width, height,
           pixels.data_ptr<uint8_t>());
  const at::Tensor rgb = pixels.to(at::kFloat).div_(255);
  const at::Tensor luma = at::tensor({0.299F, 0.587F, 0.114F}).view({kRgb, 1});
  return (spec.channels == kRgb ? rgb : rgb.matmul(luma)).permute({2, 0, 1});
}

std::string RenderAnswer(const std::filesystem::path& image,
                         const at::Tensor& logits, const ModelSpec& spec,
                         bool json) {
  const std::string& name = spec.classes.at(logits.argmax().item<int64_t>());
  const auto confidence = logits.softmax(0).max().item<double>();
  if (!json)
    return Printable(Concat(std::setw(7), Percent(confidence, 1), "  ", name,
                            "  ", image.native()));
  return JsonObject({{"image", JsonString(image.native())},
                     {"class", JsonString(name)},
                     {"confidence", JsonNumber(confidence)},
                     {"logits", JsonArrayOf(std::span(logits.data_ptr<float>(),
                                                      logits.numel()),
                                            JsonNumber)}});
}

}  // namespace

int Predict(const std::vector<std::string>& words) {
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") >
      0) {
    std::cout << kPredictUsage;
    return EXIT_SUCCESS;
  }
  const Question question = ParseQuestion(words);
  const Weights weights = ReadWeights(question.model);
  if (!weights.spec)
    throw InputError(weights.path.native() +
                     " does not name its model and classes; give a "
                     "model.safetensors that muster-train left");
  const at::NoGradGuard no_gradients;
  Network network(*weights.spec, 0);
  if (!LoadWeights(weights, network))
    throw InputError(weights.path.native() +
                     " is damaged: its last layer does not fit its classes");
  network.eval();

  size_t answered = 0;
  for (auto next = question.images.begin(); next != question.images.end();) {
    std::vector<std::filesystem::path> paths;
    std::vector<at::Tensor> inputs;
    for (; next != question.images.end() && inputs.size() < kImagesAtOnce;
         ++next) {
      try {
        inputs.push_back(InputFor(*next, network.spec()));
        paths.push_back(*next);
      } catch (const BadImage& error) {
        std::cerr << Printable(Concat("Warning: skipped ", next->native(), ": ",
                                      error.what(), ".")) +
                         "\n";
      }
    }
    if (inputs.empty()) break;
    const at::Tensor logits = network.Forward(at::stack(inputs)).contiguous();
    for (int64_t i = 0; i < std::ssize(paths); ++i, ++answered) {
      if (question.json) std::cout << (answered == 0 ? "[\n  " : ",\n  ");
      std::cout << RenderAnswer(paths[i], logits[i], network.spec(),
                                question.json)
                << (question.json ? "" : "\n");
    }
  }
  if (answered == 0) throw InputError("none of the images could be read");
  if (question.json) std::cout << "\n]\n";
  return EXIT_SUCCESS;
}

}  // namespace muster::trainer
