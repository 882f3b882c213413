#include "trainer/models/model_spec.h"

#include "trainer/export/json.h"

namespace muster::trainer {

Metadata MetadataOf(const ModelSpec& spec) {
  return {
      {"muster_model", kModelFormatVersion},
      {"model", spec.name},
      {"classes", JsonArrayOf(spec.classes, JsonString)},
      {"shape", JsonArrayOf(std::vector{spec.channels, spec.height, spec.width},
                            JsonInteger)},
      {"mean", JsonArrayOf(spec.mean, JsonNumber)},
      {"deviation", JsonArrayOf(spec.deviation, JsonNumber)}};
}

}  // namespace muster::trainer
