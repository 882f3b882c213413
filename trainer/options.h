// The options of a training run. Like the IDX reader this needs no LibTorch, so
// `muster train` offers and checks the very same ones.

#ifndef MUSTER_TRAINER_OPTIONS_H_
#define MUSTER_TRAINER_OPTIONS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace muster::trainer {

// How the loop trains, whatever the model and the data.
struct Schedule {
  int64_t epochs = 5;
  int64_t batch = 64;  // Over all ranks.
  double learning_rate = 0.05;
  uint64_t seed = 0;
  bool shuffle = true;
  // Ends early, without changing the learning rate of the steps before.
  std::optional<int64_t> max_steps;
};

struct Options {
  std::filesystem::path data;
  std::filesystem::path out;
  std::string model = "cnn";
  bool dropout = true;
  std::string device = "auto";
  Schedule schedule;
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

// Reads muster-train's arguments; nothing for --help. Throws InputError.
std::optional<Options> ParseOptions(const std::vector<std::string>& words);
std::string Usage();

// Throws InputError unless `text` is a whole number in the range.
int64_t ParseWholeNumber(const std::string& text, int64_t min, int64_t max);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_OPTIONS_H_
