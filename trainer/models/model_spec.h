#ifndef MUSTER_TRAINER_MODELS_MODEL_SPEC_H_
#define MUSTER_TRAINER_MODELS_MODEL_SPEC_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace muster::trainer {

using Metadata = std::map<std::string, std::string>;

// Which model, and what it is made for.
struct ModelSpec {
  std::string name;
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  std::vector<std::string> classes;
  // Of each channel. The model normalises its input itself, so that its file is
  // all that is needed to use it.
  std::vector<double> mean;
  std::vector<double> deviation;
  bool dropout = true;
};

inline constexpr char kModelFormatVersion[] = "1";

// As the model's files hold it. Lists are JSON.
Metadata MetadataOf(const ModelSpec& spec);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_MODEL_SPEC_H_
