#include "trainer/options.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <iomanip>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

std::string OneOf(const std::string& value,
                  std::initializer_list<const char*> choices) {
  std::string listed;
  for (const char* choice : choices) {
    if (value == choice) return value;
    listed += Concat(listed.empty() ? "" : ", ", choice);
  }
  throw InputError(Concat("'", value, "' is not one of ", listed));
}

double ParseRate(const std::string& text) {
  char* end = nullptr;
  const double rate = std::strtod(text.c_str(), &end);
  if (*end == '\0' && rate > 0 && rate <= 1e6) return rate;
  throw InputError(Concat("'", text, "' is not a number above 0, like 0.05"));
}

std::vector<OptionSpec> AllOptionSpecs() {
  std::vector<OptionSpec> specs = {
      {"data", "DIR", "A folder of MNIST-style IDX files, plain or gzipped.",
       [](Options& options, const std::string& value) {
         options.data = value;
       }},
      {"out", "DIR", "Where report.json and model.safetensors go.",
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
      {"model", "NAME", "mlp or cnn. Default: cnn.",
       [](Options& options, Text value) {
         options.model = OneOf(value, {"mlp", "cnn"});
       }},
      {"epochs", "E", "Default: 5.",
       [](Options& options, Text value) {
         options.schedule.epochs = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"batch", "B", "Images in a step, over all ranks. Default: 64.",
       [](Options& options, Text value) {
         options.schedule.batch = ParseWholeNumber(value, 1, 1'000'000);
       }},
      {"lr", "RATE", "The peak learning rate. Default: 0.05.",
       [](Options& options, Text value) {
         options.schedule.learning_rate = ParseRate(value);
       }},
      {"seed", "S",
       "Decides the first weights, the order of images and the dropout. "
       "Default: 0.",
       [](Options& options, Text value) {
         options.schedule.seed = ParseWholeNumber(value, 0, INT64_MAX);
       }},
      {"max-steps", "N", "Stop after N steps.",
       [](Options& options, Text value) {
         options.schedule.max_steps = ParseWholeNumber(value, 0, INT64_MAX);
       }},
      {"no-dropout", "", "Train without dropout.",
       [](Options& options, Text /*value*/) { options.dropout = false; }},
      {"no-shuffle", "", "Take the images in the order of the file.",
       [](Options& options, Text /*value*/) {
         options.schedule.shuffle = false;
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
    } catch (const InputError& error) {
      throw InputError(Concat(flag, ": ", error.what()));
    }
  }
  if (options.data.empty() || options.out.empty())
    throw InputError(
        "both --data DIR and --out DIR are needed; see `muster-train --help`");
  return options;
}

std::string Usage() {
  std::ostringstream text;
  text << "Usage: muster-train --data DIR --out DIR [OPTIONS]\n\n"
          "Trains an image classifier. It runs alone, or as one of several "
          "ranks under any launcher\n"
          "that sets RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR and "
          "MASTER_PORT.\n\nOptions:\n";
  for (const OptionSpec& spec : AllOptionSpecs())
    text << "  " << std::left << std::setw(16)
         << Concat("--", spec.name, " ", spec.value_name) << spec.help << "\n";
  text << "\nExamples:\n  muster-train --data examples/mnist --out results "
          "--model mlp\n";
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
