#include "trainer/export/pictures.h"

#include <ATen/core/Tensor.h>

#include <string>

#include "trainer/error.h"
#include "trainer/files.h"
#include "trainer/images/codecs.h"

namespace muster::trainer {
namespace {

// Empty unless it is one grey or colour image.
std::string AsPng(const at::Tensor& batch) {
  if (batch.scalar_type() != at::kByte || batch.dim() != 4 ||
      (batch.size(1) != 1 && batch.size(1) != kRgb))
    return "";
  const at::Tensor pixels =
      batch.select(0, 0).expand({kRgb, -1, -1}).permute({1, 2, 0}).contiguous();
  const auto* first = pixels.const_data_ptr<uint8_t>();
  return EncodePng({static_cast<int>(pixels.size(1)),
                    static_cast<int>(pixels.size(0)),
                    {first, first + pixels.numel()}});
}

}  // namespace

void WritePictures(const Dataset& scored, const std::filesystem::path& out,
                   SplitResults& results) {
  for (const int64_t index : WorstMistakes(results)) {
    const std::string png = AsPng(scored.Get({&index, 1}, std::nullopt).inputs);
    if (png.empty()) return;
    const size_t number = results.pictures.size() + 1;
    const std::string path =
        Concat("mistakes/", number < 10 ? "0" : "", number, ".png");
    std::filesystem::create_directories(out / "mistakes");
    WriteWholeFile(out / path, png);
    results.pictures[index] = path;
  }
}

}  // namespace muster::trainer
