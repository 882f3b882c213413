#include "trainer/data/photo_dataset.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <array>

#include "trainer/error.h"
#include "trainer/images/decode.h"
#include "trainer/seeds.h"

namespace muster::trainer {
namespace {

constexpr uint8_t kGrey = 128;
constexpr double kMostAspectInTraining = 2;
// With more, it is not the images that are at fault.
constexpr int kMostVanished = 10;

// Larger for augmentation, since a random box is only a part of the photo.
int SideOfSquare(const PhotoSettings& settings) {
  return settings.augmentation ? settings.size * 4 / 3 : settings.size;
}

// As Batch::boxes has it.
std::array<float, 4> AsRow(const Box& box, int side) {
  const auto part = [side](double pixels) {
    return static_cast<float>(pixels / side);
  };
  return {part((2 * box.left) + box.width - side),
          part((2 * box.top) + box.height - side),
          part(box.mirrored ? -box.width : box.width), part(box.height)};
}

}  // namespace

PhotoStore::Shape PhotoDataset::ShapeOfStore(int64_t photos,
                                             const PhotoSettings& settings) {
  const int64_t side = SideOfSquare(settings);
  return {photos, side * side * kRgb};
}

PhotoDataset::PhotoDataset(std::filesystem::path root,
                           std::vector<LabelledFile> files,
                           const PhotoSettings& settings,
                           std::unique_ptr<PhotoStore> store,
                           std::shared_ptr<SkipList> skipped)
    : root_(std::move(root)),
      files_(std::move(files)),
      settings_(settings),
      square_side_(SideOfSquare(settings)),
      store_(std::move(store)),
      skipped_(std::move(skipped)),
      on_device_(std::ssize(files_), {square_side_, square_side_, kRgb}),
      aspects_(files_.size()) {}

Batch PhotoDataset::Get(std::span<const int64_t> indices,
                        std::optional<uint64_t> seed) const {
  const int64_t side = settings_.size;
  const at::Tensor pixels =
      at::empty({std::ssize(indices), side, side, kRgb}, at::kByte);
  const at::Tensor labels = at::empty({std::ssize(indices)}, at::kLong);
  auto* out = pixels.data_ptr<uint8_t>();
  auto* label = labels.data_ptr<int64_t>();
  for (const int64_t index : indices) {
    const bool is_whole =
        WriteOrSkip(index, {out, static_cast<size_t>(pixels.stride(0))},
                    [&] { Draw(index, seed, out); });
    *label++ = is_whole ? files_[index].label : kNoLabel;
    out += pixels.stride(0);
  }
  return {pixels.permute({0, 3, 1, 2}), labels};
}

Batch PhotoDataset::GetOn(at::Device device, std::span<const int64_t> indices,
                          std::optional<uint64_t> seed) const {
  if ((device.is_cpu() && !settings_.crop_as_on_gpu) ||
      (settings_.augmentation && !seed))
    return Dataset::GetOn(device, indices, seed);
  const size_t bytes = store_->shape().photo_bytes;
  const at::Tensor squares =
      on_device_.Gather(device, indices, [&](int64_t index, uint8_t* out) {
        float aspect = 0;
        const bool is_whole = WriteOrSkip(index, {out, bytes}, [&] {
          Image decoded;
          const PhotoStore::Photo square = Square(index, decoded);
          std::copy_n(square.pixels, bytes, out);
          aspect = square.aspect;
        });
        aspects_[index] = aspect;
        return is_whole;
      });
  const at::Tensor labels = at::empty({std::ssize(indices)}, at::kLong);
  const at::Tensor boxes = at::empty({std::ssize(indices), 4}, at::kFloat);
  auto* label = labels.data_ptr<int64_t>();
  auto* box = boxes.data_ptr<float>();
  for (const int64_t index : indices) {
    const float aspect = aspects_[index];
    *label++ = aspect > 0 ? files_[index].label : kNoLabel;
    if (!settings_.augmentation) continue;
    box = std::ranges::copy(
              AsRow(BoxOf(index, aspect > 0 ? aspect : 1, *seed), square_side_),
              box)
              .out;
  }
  return {
      .inputs = squares.permute({0, 3, 1, 2}),
      .labels = Upload(labels, device),
      .boxes = settings_.augmentation ? Upload(boxes, device) : at::Tensor(),
      .side = settings_.size};
}

PhotoStore::Photo PhotoDataset::Square(int64_t index, Image& decoded) const {
  if (const std::optional<PhotoStore::Photo> kept = store_->Find(index))
    return *kept;
  const std::filesystem::path path = root_ / files_.at(index).path;
  SqueezedImage read =
      settings_.augmentation
          ? ReadSqueezedImage(path, square_side_, kMostAspectInTraining)
          : SqueezedImage{ReadImage(path, square_side_, 1)};
  decoded = std::move(read.square);
  const PhotoStore::Photo square = {decoded.rgb.data(), read.aspect};
  store_->Keep(index, square);
  return square;
}

Box PhotoDataset::BoxOf(int64_t index, float aspect, uint64_t seed) const {
  return RandomBox(square_side_, aspect, *settings_.augmentation,
                   DeriveSeed(seed, Purpose::kAugmentation, index));
}

void PhotoDataset::Draw(int64_t index, std::optional<uint64_t> seed,
                        uint8_t* out) const {
  const int side = settings_.size;
  if (settings_.augmentation && !seed) {
    // Training images are seldom scored, so their middles are not kept.
    std::ranges::copy(ReadImage(root_ / files_.at(index).path, side, 1).rgb,
                      out);
    return;
  }
  Image decoded;
  const PhotoStore::Photo square = Square(index, decoded);
  if (settings_.augmentation) {
    Resample({square_side_, square_side_, square.pixels},
             BoxOf(index, square.aspect, *seed), side, side, out);
  } else {
    std::copy_n(square.pixels, store_->shape().photo_bytes, out);
  }
}

bool PhotoDataset::WriteOrSkip(int64_t index, std::span<uint8_t> out,
                               const std::function<void()>& write) const {
  try {
    write();
    return true;
  } catch (const BadImage& error) {
    const std::string& path = files_[index].path;
    if (skipped_->Add(path, error.what()) &&
        dynamic_cast<const UnreadableFile*>(&error) != nullptr &&
        ++vanished_ > kMostVanished)
      throw std::runtime_error(Concat(
          "many images in ", root_.native(),
          " were there at the start, and now fail, such as ", Printable(path),
          ": ", error.what(), "; check the disk or the mount"));
    std::ranges::fill(out, kGrey);
    return false;
  }
}

}  // namespace muster::trainer
