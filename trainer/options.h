// The options of a training run. Like the IDX reader this needs no LibTorch, so
// `muster train` offers and checks the very same ones.

#ifndef MUSTER_TRAINER_OPTIONS_H_
#define MUSTER_TRAINER_OPTIONS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trainer/loop/recipe.h"

namespace muster::trainer {

struct Options {
  // Whether the user gave this option. ChooseDefaults fills in the others.
  bool Has(const std::string& name) const { return given.contains(name); }
  bool StartsFromWeights() const { return pretrained || !init.empty(); }

  std::filesystem::path data;
  std::filesystem::path out;
  std::string label_column;
  std::string model;
  int size = 0;  // The side of the square that images are scaled to.
  std::string init;
  bool pretrained = false;
  bool freeze = false;
  bool dropout = true;
  bool augment = true;
  bool flip = true;
  std::string precision = "auto";
  std::string device = "auto";
  int64_t cache_bytes = INT64_MAX;
  Recipe recipe;
  std::set<std::string> given;
};

struct OptionSpec {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
  // Throws InputError for a bad value.
  void (*set)(Options& options, const std::string& value);
};

// All but --data and --out.
const std::vector<OptionSpec>& TrainingOptionSpecs();

// Throws InputError if some contradict each other.
void CheckOptions(const Options& options);

// Reads muster-train's arguments; nothing for --help. Throws InputError.
std::optional<Options> ParseOptions(const std::vector<std::string>& words);
std::string Usage();

// Throws InputError unless `text` is a whole number in the range.
int64_t ParseWholeNumber(const std::string& text, int64_t min, int64_t max);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_OPTIONS_H_
