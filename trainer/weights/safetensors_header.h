#ifndef MUSTER_TRAINER_WEIGHTS_SAFETENSORS_HEADER_H_
#define MUSTER_TRAINER_WEIGHTS_SAFETENSORS_HEADER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/models/model_spec.h"

namespace muster::trainer {

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    std::string type;
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  std::vector<Entry> entries;
  std::optional<ModelSpec> spec;  // If muster-train wrote the file.
};

// The entries point into `file`. Throws InputError, without the file's name.
SafetensorsHeader ReadSafetensorsHeader(std::string_view file);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_WEIGHTS_SAFETENSORS_HEADER_H_
