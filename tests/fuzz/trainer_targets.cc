#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "tests/fuzz/targets.h"
#include "trainer/data/idx.h"
#include "trainer/data/image_folder.h"
#include "trainer/error.h"
#include "trainer/export/safetensors.h"
#include "trainer/images/decode.h"
#include "trainer/weights/safetensors_header.h"
#include "trainer/weights/state_dict.h"

namespace muster::fuzz {
namespace {

// Returns whether it was read. Any other exception is a finding.
template <typename Refusal>
bool Reads(absl::FunctionRef<void()> read) {
  try {
    read();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace

// Photographs, or the images and the labels of an IDX set.
void FuzzImages(std::string_view input) {
  const Path file = Saved("image", input);
  int side = 0;
  // Larger ones are only slower.
  if (Reads<trainer::BadImage>(
          [&] { side = trainer::InspectImage(file).shorter_side; }) &&
      side <= 256)
    Reads<trainer::BadImage>([&] {
      trainer::ReadImage(file, 16, 2);
      trainer::ReadSqueezedImage(file, 16, 2);
    });
  const auto [images, labels] = Halves(input);
  const Path images_file = Saved("images", images);
  const Path labels_file = Saved("labels", labels);
  Reads<trainer::InputError>([&] {
    trainer::ReadIdxData({images_file, labels_file, images_file, labels_file});
  });
}

void FuzzLabels(std::string_view input) {
  for (const char* image : {"set/train/1.jpg", "set/train/2.png",
                            "set/train/003.jpg", "set/test/1.jpg"}) {
    std::filesystem::create_directories(Path(image).parent_path());
    Saved(image, "");
  }
  const auto [table, column] = Halves(input);
  const Path folder = Saved("set/labels.csv", table).parent_path();
  Reads<trainer::InputError>([&] {
    const trainer::ImageFolder found =
        trainer::ScanImageFolder(folder, std::string(column));
    for (const auto* split : {&found.train, &found.validation, &found.test}) {
      for (const trainer::LabelledFile& file : *split)
        CHECK_LT(file.label, std::ssize(found.classes));
    }
  });
}

// Safetensors, and both of torch.save's formats with their pickles.
void FuzzWeights(std::string_view input) {
  trainer::ReadSavedInteger(Saved("checkpoint", input), "run.batch");
  Reads<trainer::InputError>([&] {
    if (trainer::IsTorchFile(input)) {
      trainer::ReadStateDict(std::string(input));
    } else {
      trainer::ReadSafetensorsHeader(input);
    }
  });
}

}  // namespace muster::fuzz
