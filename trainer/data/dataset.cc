#include "trainer/data/dataset.h"

#include "trainer/data/device_rows.h"

namespace muster::trainer {

Batch Dataset::GetOn(at::Device device, std::span<const int64_t> indices,
                     std::optional<uint64_t> seed) const {
  const Batch batch = Get(indices, seed);
  return {Upload(batch.inputs, device), Upload(batch.labels, device)};
}

}  // namespace muster::trainer
