#include "trainer/run.h"

#include <ATen/Parallel.h>
#include <sched.h>

#include <algorithm>
#include <optional>

#include "trainer/data/folder_listing.h"
#include "trainer/data/idx.h"
#include "trainer/data/idx_dataset.h"
#include "trainer/data/photos.h"
#include "trainer/data/unpacked_data.h"
#include "trainer/defaults.h"
#include "trainer/error.h"
#include "trainer/fit.h"
#include "trainer/hardware.h"
#include "trainer/loop/stepper.h"
#include "trainer/progress_reporter.h"
#include "trainer/weights/download.h"
#include "trainer/weights/weights.h"

namespace muster::trainer {
namespace {

// In an image this small, a smaller part would often miss the subject.
constexpr int kTinySide = 48;
constexpr double kLeastAreaOfTinyImage = 0.7;

struct Prepared {
  Options options;  // With the defaults filled in.
  Splits splits;
  ModelSpec spec;
};

int CpusOfThisRank(const Launch& launch) {
  cpu_set_t cpus;
  const int all =
      sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  // Under Muster the threads are the job's share of the node.
  return std::max(1, launch.events_file.empty() ? all / launch.local_world_size
                                                : at::get_num_threads());
}

Prepared PrepareIdx(const Options& given, DefaultsContext context) {
  if (given.Has("size"))
    throw InputError(
        "--size is for folders of images; those of IDX files are used as they "
        "are");
  context.photos = false;
  IdxSplits idx = ReadIdxSplits(given.data);
  context.training_images = idx.splits.train->size();
  return {ChooseDefaults(given, context), std::move(idx.splits),
          std::move(idx.spec)};
}

Prepared PreparePhotos(const Options& given, DefaultsContext context,
                       const Group& group, ProgressReporter& reporter) {
  const Photos photos(given.data, given.recipe.seed, group, given.label_column);
  const ImageFolder& folder = photos.folder();
  for (const std::string& note : folder.notes) reporter.Say(note);
  context.training_images = std::ssize(folder.train);
  context.usual_side = photos.usual_side();
  const Options options = ChooseDefaults(given, context);

  PhotoSettings settings = {.size = options.size,
                            .cache_bytes = options.cache_bytes};
  settings.augmentation->flip = options.flip;
  if (photos.usual_side() <= kTinySide)
    settings.augmentation->least_area = kLeastAreaOfTinyImage;
  if (!options.augment) settings.augmentation.reset();
  Splits splits = photos.AsSplits(settings);
  reporter.Say(Concat(
      "Images: ", folder.train.size(), " train, ", folder.validation.size(),
      " ", splits.validation_name,
      folder.test.empty() ? "" : Concat(", ", folder.test.size(), " test"),
      "; typically ", photos.usual_side(),
      " pixels on the shorter side. Classes: ", ListSome(folder.classes, 10),
      "."));
  if (!options.StartsFromWeights() &&
      context.training_images < 200 * std::ssize(folder.classes))
    reporter.Say(
        "With so few images for each class, --pretrained usually gives a much "
        "better model.");
  // ImageNet's statistics, which published weights expect, suit any
  // photographs.
  return {options,
          std::move(splits),
          {.channels = kRgb,
           .height = options.size,
           .width = options.size,
           .classes = folder.classes,
           .mean = {0.485, 0.456, 0.406},
           .deviation = {0.229, 0.224, 0.225}}};
}

std::string DescribeChoices(const Options& options) {
  const Recipe& recipe = options.recipe;
  std::string text;
  const auto add = [&](const char* name, const auto& value) {
    if (!options.Has(name)) text += Concat(" --", name, " ", value);
  };
  add("model", options.model);
  if (options.size > 0) add("size", options.size);
  add("epochs", recipe.epochs);
  add("batch", recipe.batch);
  add("optimizer", "sgd");
  add("lr", recipe.learning_rate);
  add("weight-decay", recipe.weight_decay);
  add("precision", recipe.bfloat16 ? "bfloat16" : "float32");
  add("workers", recipe.workers);
  return text;
}

// 0 if the run does not resume, or the checkpoint does not say.
int64_t ResumedBatch(const Group& group) {
  const std::string& path = group.launch().resume_from;
  const int64_t batch = group.rank() == 0 && !path.empty()
                            ? ReadSavedInteger(path, "run.batch").value_or(0)
                            : 0;
  return static_cast<int64_t>(
      group
          .Sum(std::vector{
              static_cast<double>(std::clamp<int64_t>(batch, 0, INT32_MAX))})
          .front());
}

Weights FirstWeights(const Options& options, ProgressReporter& reporter) {
  const std::string source =
      options.pretrained
          ? PretrainedUrl(options.model.empty() ? "resnet18" : options.model)
          : options.init;
  reporter.Say(Concat("Starting from ", source, "."));
  const bool is_url = options.pretrained || source.starts_with("http://") ||
                      source.starts_with("https://");
  return ReadWeights(is_url ? FetchWeights(source)
                            : std::filesystem::path(source));
}

}  // namespace

int Run(const Options& options, const Launch& launch) {
  const auto started = std::chrono::steady_clock::now();
  const Group group(launch, options.device);
  if (options.recipe.cuda_graph && !group.device().is_cuda())
    RefuseCudaGraph(group);
  ProgressReporter reporter(launch);
  Options given = options;
  std::optional<UnpackedData> unpacked;
  if (!HoldsIdxFiles(given.data) && IsPacked(given.data))
    given.data = unpacked.emplace(given.data, group, reporter).folder();
  // Only rank 0 needs them: the others start from its weights.
  std::optional<Weights> weights;
  if (given.StartsFromWeights()) {
    if (group.rank() == 0) weights = FirstWeights(given, reporter);
    if (given.model.empty())
      given.model = group.Gather(weights ? ModelOf(*weights) : "").front();
    // A model of ours goes on at the size that it was trained at.
    const bool has_size =
        weights && weights->spec && weights->spec->channels == kRgb;
    const double size =
        group
            .Sum(std::vector{
                has_size ? static_cast<double>(weights->spec->height) : 0})
            .front();
    if (!given.Has("size")) given.size = static_cast<int>(size);
  }
  const DefaultsContext machine = {
      .gpu = group.device().is_cuda(),
      .has_bfloat16 = HasBfloat16(group.device()),
      .cpus = CpusOfThisRank(launch),
      .ranks = group.size(),
      .resumed_batch = given.Has("batch") ? 0 : ResumedBatch(group)};
  auto [chosen, splits, spec] =
      HoldsIdxFiles(given.data)
          ? PrepareIdx(given, machine)
          : PreparePhotos(given, machine, group, reporter);
  if (const std::string choices = DescribeChoices(chosen); !choices.empty())
    reporter.Say("Defaults:" + choices);

  spec.name = chosen.model;
  spec.dropout = chosen.dropout;
  Network model(spec, chosen.recipe.seed);
  if (weights)
    reporter.Say(LoadWeights(*weights, model)
                     ? "Their last layer fits these classes, and is kept."
                     : "They get a new last layer for these classes.");
  weights.reset();
  if (chosen.freeze) model.FreezeBody();
  if (chosen.recipe.budget)
    *chosen.recipe.budget -= std::chrono::steady_clock::now() - started;
  return Fit(model, splits, chosen.recipe, launch, group, chosen.out);
}

}  // namespace muster::trainer
