#include "trainer/options.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <iomanip>
#include <map>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

std::string OneOf(const std::string& value,
                  std::initializer_list<const char*> choices) {
  std::string listed;
  for (const char* choice : choices) {
    if (AsciiLower(value) == choice) return choice;
    listed += Concat(listed.empty() ? "" : ", ", choice);
  }
  throw InputError(Concat("'", value, "' is not one of ", listed));
}

double ParseNumber(const std::string& text, bool may_be_zero,
                   const char* example) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (!text.empty() && *end == '\0' &&
      (number > 0 || (may_be_zero && number == 0)) && number <= 1e6)
    return number;
  throw InputError(Concat("'", text, "' is not a number ",
                          may_be_zero ? "of 0 or more" : "above 0", ", like ",
                          example));
}

// The sum of numbers that are each followed by one of the units.
double ParseAmount(const std::string& text,
                   const std::map<std::string, double>& units,
                   const char* wanted) {
  const std::string lower = AsciiLower(text);
  double sum = 0;
  size_t at = 0;
  do {
    const size_t unit_at =
        std::min(lower.find_first_not_of("0123456789.", at), lower.size());
    const size_t end =
        std::min(lower.find_first_of("0123456789", unit_at), lower.size());
    const auto unit = units.find(lower.substr(unit_at, end - unit_at));
    double number = 0;
    const auto [stop, error] =
        std::from_chars(lower.data() + at, lower.data() + unit_at, number);
    if (error != std::errc() || stop != lower.data() + unit_at ||
        number > 1e6 || (unit == units.end() && text != "0"))
      throw InputError(Concat("'", text, "' is not ", wanted));
    if (number > 0) sum += number * unit->second;
    at = end;
  } while (at < lower.size());
  return sum;
}

int64_t ParseBytes(const std::string& text) {
  std::map<std::string, double> units;
  for (const auto& [letter, bytes] :
       {std::pair("k", 0x1p10), {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}}) {
    for (const char* ending : {"", "b", "ib"})
      units[Concat(letter, ending)] = bytes;
  }
  return static_cast<int64_t>(
      std::min(ParseAmount(text, units, "a size, like 512M or 4G"), 0x1p62));
}

std::chrono::duration<double> ParseTime(const std::string& text) {
  const char* const wanted = "a time above 0, like 90s, 10m or 2h30m";
  const double seconds = ParseAmount(
      text, {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}, wanted);
  if (seconds == 0) throw InputError(Concat("'", text, "' is not ", wanted));
  return std::chrono::duration<double>(seconds);
}

std::vector<OptionSpec> AllOptionSpecs() {
  std::vector<OptionSpec> specs = {
      {"data", "DIR",
       "A folder, zip or tar file: of images, with a subfolder for each class "
       "or a CSV file of labels, or of MNIST-style IDX files.",
       [](Options& options, const std::string& value) {
         options.data = value;
       }},
      {"out", "DIR", "Where the model and the report go.",
       [](Options& options, const std::string& value) {
         options.out = value;
       }}};
  specs.insert(specs.end(), TrainingOptionSpecs().begin(),
               TrainingOptionSpecs().end());
  return specs;
}

}  // namespace

const std::vector<OptionSpec>& TrainingOptionSpecs() {
  using Text = const std::string&;
  static const auto* const kSpecs = new std::vector<OptionSpec>{
      {"label-column", "NAME",
       "The column with the classes, in a table of labels. Default: by the "
       "columns' names.",
       [](Options& options, Text value) { options.label_column = value; }},
      {"model", "NAME",
       "small, resnet18, resnet34, resnet50, mlp or cnn. Default: by the data.",
       [](Options& options, Text value) {
         options.model = OneOf(value, {"mlp", "cnn", "small", "resnet18",
                                       "resnet34", "resnet50"});
       }},
      {"size", "PIXELS",
       "The side that images are scaled to. Default: by the data.",
       [](Options& options, Text value) {
         options.size = static_cast<int>(ParseWholeNumber(value, 8, 2048));
       }},
      {"pretrained", "",
       "Start from torchvision's ImageNet weights, which are fetched once.",
       [](Options& options, Text /*value*/) { options.pretrained = true; }},
      {"init", "FILE",
       "Start from these weights: safetensors, or a PyTorch state dict.",
       [](Options& options, Text value) {
         if (value.empty()) throw InputError("name a file of weights");
         options.init = value;
       }},
      {"freeze", "", "Train the last layer alone.",
       [](Options& options, Text /*value*/) { options.freeze = true; }},
      {"epochs", "E", "Default: by the data.",
       [](Options& options, Text value) {
         options.recipe.epochs = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"batch", "B",
       "Images in a step, over all ranks. Default: by the data and the GPUs.",
       [](Options& options, Text value) {
         options.recipe.batch = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"optimizer", "NAME", "sgd or adamw. Default: sgd.",
       [](Options& options, Text value) {
         options.recipe.optimizer = OneOf(value, {"sgd", "adamw"}) == "sgd"
                                        ? OptimizerKind::kSgd
                                        : OptimizerKind::kAdamW;
       }},
      {"lr", "RATE",
       "The peak learning rate. Default: by the optimizer and the GPUs.",
       [](Options& options, Text value) {
         options.recipe.learning_rate = ParseNumber(value, false, "0.05");
       }},
      {"weight-decay", "RATE", "Default: by the optimizer.",
       [](Options& options, Text value) {
         options.recipe.weight_decay = ParseNumber(value, true, "0.0001");
       }},
      {"warmup", "STEPS",
       "Until the learning rate's peak. Default: a twentieth of all.",
       [](Options& options, Text value) {
         options.recipe.warm_up_steps = ParseWholeNumber(value, 0, INT64_MAX);
       }},
      {"accumulate", "K",
       "Take each batch in K pieces, which needs less memory.",
       [](Options& options, Text value) {
         options.recipe.accumulate = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"clip", "NORM", "Scale the gradient down to this norm.",
       [](Options& options, Text value) {
         options.recipe.clip = ParseNumber(value, false, "1");
       }},
      {"precision", "KIND",
       "float32, bfloat16, or auto for bfloat16 where it is faster. Default: "
       "auto.",
       [](Options& options, Text value) {
         options.precision = OneOf(value, {"auto", "float32", "bfloat16"});
       }},
      {"patience", "E", "Stop after E epochs without a better model.",
       [](Options& options, Text value) {
         options.recipe.patience = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"keep-best", "",
       "Keep the best epoch even without a test split. Half of the held-out "
       "images then choose it, and the others are scored.",
       [](Options& options, Text /*value*/) {
         options.recipe.keep_best = true;
       }},
      {"budget", "TIME", "Shorten the training to about this time, like 10m.",
       [](Options& options, Text value) {
         options.recipe.budget = ParseTime(value);
       }},
      {"max-steps", "N", "Stop after N steps.",
       [](Options& options, Text value) {
         options.recipe.max_steps = ParseWholeNumber(value, 0, INT64_MAX);
       }},
      {"seed", "S",
       "Decides the split, the first weights, and all else that is random. "
       "Default: 0.",
       [](Options& options, Text value) {
         options.recipe.seed = ParseWholeNumber(value, 0, INT64_MAX);
       }},
      {"no-augment", "",
       "Train on the middle of each image, not on random parts.",
       [](Options& options, Text /*value*/) { options.augment = false; }},
      {"no-flip", "", "Never mirror an image, as for text or signs.",
       [](Options& options, Text /*value*/) { options.flip = false; }},
      {"no-dropout", "", "Train without dropout.",
       [](Options& options, Text /*value*/) { options.dropout = false; }},
      {"no-shuffle", "", "Take the images in the order of the files.",
       [](Options& options, Text /*value*/) {
         options.recipe.shuffle = false;
       }},
      {"workers", "N",
       "Threads that read images, for each rank. Default: by the CPUs.",
       [](Options& options, Text value) {
         options.recipe.workers =
             static_cast<int>(ParseWholeNumber(value, 0, 256));
       }},
      {"cache", "SIZE",
       "The most that a node keeps of decoded images. Default: all that fit.",
       [](Options& options, Text value) {
         options.cache_bytes = ParseBytes(value);
       }},
      {"cuda-graph", "", "Replay each step as a CUDA graph. For one GPU.",
       [](Options& options, Text /*value*/) {
         options.recipe.cuda_graph = true;
       }},
      {"device", "KIND",
       "cpu, cuda, or auto for the GPUs that the process was given. Default: "
       "auto.",
       [](Options& options, Text value) {
         options.device = OneOf(value, {"auto", "cpu", "cuda"});
       }},
  };
  return *kSpecs;
}

void CheckOptions(const Options& options) {
  if (options.pretrained && !options.init.empty())
    throw InputError(
        "--pretrained and --init both name the first weights; give one");
  if (options.pretrained && !options.model.empty() &&
      !options.model.starts_with("resnet"))
    throw InputError(Concat("--pretrained has no weights for ", options.model,
                            "; choose resnet18, resnet34 or resnet50"));
  if (options.freeze && !options.StartsFromWeights())
    throw InputError(
        "--freeze would keep random weights; add --pretrained or --init FILE");
}

std::optional<Options> ParseOptions(const std::vector<std::string>& words) {
  const std::vector<OptionSpec> specs = AllOptionSpecs();
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--help" || *word == "-h") return std::nullopt;
    const size_t equals = word->find('=');
    const std::string flag = word->substr(0, equals);
    const auto spec = std::ranges::find_if(specs, [&](const OptionSpec& known) {
      return flag == "--" + known.name;
    });
    if (spec == specs.end())
      throw InputError(
          Concat("unknown option ", flag, "; see `muster-train --help`"));
    std::string value;
    if (equals != std::string::npos) {
      if (spec->value_name.empty()) throw InputError(flag + " takes no value");
      value = word->substr(equals + 1);
    } else if (!spec->value_name.empty()) {
      if (++word == words.end()) throw InputError(flag + " needs a value");
      value = *word;
    }
    try {
      spec->set(options, value);
      options.given.insert(spec->name);
    } catch (const InputError& error) {
      throw InputError(Concat(flag, ": ", error.what()));
    }
  }
  if (options.data.empty() || options.out.empty())
    throw InputError(
        "both --data DIR and --out DIR are needed; see `muster-train --help`");
  CheckOptions(options);
  return options;
}

std::string Usage() {
  std::ostringstream text;
  text << "Usage: muster-train --data DIR --out DIR [OPTIONS]\n"
          "       muster-train predict --model DIR [--json] IMAGE_OR_DIR...\n"
          "       muster-train check    (an all-reduce between the ranks)\n\n"
          "Trains an image classifier. It runs alone, or as one of several "
          "ranks under any launcher\n"
          "that sets RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR and "
          "MASTER_PORT.\n\nOptions:\n";
  for (const OptionSpec& spec : AllOptionSpecs())
    text << "  " << std::left << std::setw(21)
         << Concat("--", spec.name, " ", spec.value_name) << spec.help << "\n";
  text << "\nExamples:\n  muster-train --data examples/mnist --out results "
          "--model mlp\n"
          "  muster-train --data photos --out results --pretrained\n"
          "  muster-train predict --model results new/*.jpg\n";
  return text.str();
}

int64_t ParseWholeNumber(const std::string& text, int64_t min, int64_t max) {
  int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc() && stop == end && number >= min && number <= max)
    return number;
  throw InputError(Concat("'", text, "' is not a whole number ",
                          max == INT64_MAX
                              ? Concat("of ", min, " or more")
                              : Concat("from ", min, " to ", max)));
}

}  // namespace muster::trainer
