#ifndef MUSTER_TRAINER_DATA_DATASET_H_
#define MUSTER_TRAINER_DATA_DATASET_H_

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trainer/data/skip_list.h"
#include "trainer/export/scores.h"

namespace muster::trainer {

struct Batch {
  // A row for each sample. Bytes are taken for pixels, and reach the model as
  // float32 from 0 to 1.
  at::Tensor inputs;
  at::Tensor labels;  // int64; kNoLabel where a sample could not be read.
  // If defined, the model sees only a box of each image, scaled to `side`
  // pixels. A row has its centre's x and y, from -1 to 1, and its width and
  // height as parts of the image's. A negative width mirrors it.
  at::Tensor boxes = {};
  int64_t side = 0;
};

// Labelled samples.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual int64_t size() const = 0;

  // On the CPU. Several threads call it at once. In training there is a `seed`,
  // one for each epoch; a run resumes exactly if all that is random about a
  // sample follows from that and its index.
  virtual Batch Get(std::span<const int64_t> indices,
                    std::optional<uint64_t> seed) const = 0;

  // The same on a device, which is what the loop asks for. A data set need
  // override neither of these, unless it can leave work or samples there.
  virtual Batch GetOn(at::Device device, std::span<const int64_t> indices,
                      std::optional<uint64_t> seed) const;
  // It may keep this much there from now on. Other threads may be in GetOn.
  virtual void KeepOn(at::Device /*device*/, int64_t /*most_bytes*/) const {}

  // For the report.
  virtual std::string NameOf(int64_t index) const {
    return std::to_string(index);
  }
};

struct Splits {
  std::vector<std::string> classes;
  std::shared_ptr<const Dataset> train;
  // Scored after each epoch. May be null.
  std::shared_ptr<const Dataset> validation;
  // If there is one, the report is of this instead.
  std::shared_ptr<const Dataset> test;
  std::string validation_name = "val";
  // Whether, given a `test`, the epoch that is best on `validation` is kept.
  // Otherwise the last is, unless the recipe asks for the best.
  bool validation_chooses = true;
  std::shared_ptr<SkipList> skipped = std::make_shared<SkipList>();
  std::string test_name = "test";
};

// Where there is no `test`, makes one of every other sample of `validation`, so
// that the rest can choose among models. It needs two samples.
Splits WithTestFromValidation(Splits data);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_DATASET_H_
