#include "trainer/images/decode.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "trainer/error.h"
#include "trainer/images/codecs.h"
#include "trainer/images/resample.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxMegapixels = 120;
constexpr int64_t kMaxSide = 65'535;
constexpr uintmax_t kMaxFileMebibytes = 256;
constexpr uintmax_t kUsualHeaderBytes = 32 << 10;
// With the length of the whole, so much of it tells one photo from another.
constexpr size_t kComparedScanBytes = 16 << 10;
// A decoder's own reduction is coarse, so the last halving is ours.
constexpr int kDecodingMargin = 2;

std::string ReadStart(const fs::path& path, uintmax_t most) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw UnreadableFile("it cannot be read: " + error.message());
  if (size == 0) throw BadImage("the file is empty");
  if (size > kMaxFileMebibytes << 20)
    throw BadImage(Concat("the file is larger than the limit of ",
                          kMaxFileMebibytes, " MiB"));
  std::string bytes(std::min(size, most), '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(bytes.data(), std::ssize(bytes)))
    throw UnreadableFile(Concat("it cannot be read: ", std::strerror(errno)));
  return bytes;
}

Decoded Decode(std::string_view bytes, int side) {
  if (bytes.starts_with("\xff\xd8")) return DecodeJpeg(bytes, side);
  if (bytes.starts_with("\x89PNG")) return DecodePng(bytes, side);
  if (bytes.starts_with("RIFF")) return DecodeWebp(bytes, side);
  if (bytes.starts_with("BM")) return DecodeBmp(bytes, side);
  if (bytes.starts_with("version https://git-lfs"))
    throw BadImage("it is a pointer of Git LFS; run `git lfs pull`");
  throw BadImage("its content is not JPEG, PNG, WebP or BMP");
}

uint64_t Hash(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

// What follows a JPEG's notes and tables, as far as `bytes` go.
std::string_view JpegScan(std::string_view bytes) {
  const auto byte = [&](size_t i) {
    return static_cast<size_t>(static_cast<uint8_t>(bytes[i]));
  };
  constexpr size_t kStartOfScan = 0xda;
  for (size_t at = 2; at + 4 <= bytes.size();) {
    if (byte(at) != 0xff || byte(at + 1) == kStartOfScan)
      return bytes.substr(at);
    at += byte(at + 1) == 0xff ? 1 : 2 + (byte(at + 2) << 8) + byte(at + 3);
  }
  return {};
}

uint64_t HashOfPixels(std::string_view bytes) {
  try {
    const Image image = Decode(bytes, kMaxSide).image;
    return Hash(
        {reinterpret_cast<const char*>(image.rgb.data()), image.rgb.size()});
  } catch (const BadImage&) {
    return Hash(bytes);  // It is reported when it is first used.
  }
}

bool IsTransposed(int orientation) { return orientation >= 5; }

Image Upright(Image image, int orientation) {
  if (orientation == 1) return image;
  const bool transposed = IsTransposed(orientation);
  const bool from_right =
      orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 ||
                           orientation == 6 || orientation == 7;
  Image upright = image;
  if (transposed) std::swap(upright.width, upright.height);
  uint8_t* out = upright.rgb.data();
  for (int y = 0; y < upright.height; ++y) {
    for (int x = 0; x < upright.width; ++x) {
      int column = transposed ? y : x;
      int row = transposed ? x : y;
      if (from_right) column = image.width - 1 - column;
      if (from_bottom) row = image.height - 1 - row;
      out = std::copy_n(&image.rgb[((row * image.width) + column) * kRgb], kRgb,
                        out);
    }
  }
  return upright;
}

}  // namespace

Image SizedImage(int64_t width, int64_t height) {
  if (std::min(width, height) < 1) throw BadImage("it has no pixels");
  if (std::max(width, height) > kMaxSide ||
      width * height > kMaxMegapixels * 1'000'000)
    throw BadImage(Concat("at ", width, "x", height,
                          " it is past the limit of ", kMaxMegapixels,
                          " megapixels, or of ", kMaxSide, " pixels a side"));
  return {.width = static_cast<int>(width), .height = static_cast<int>(height)};
}

void FlattenOnWhite(const uint8_t* rgba, size_t pixels, uint8_t* rgb) {
  for (; pixels > 0; --pixels, rgba += 4) {
    const int alpha = rgba[3];
    for (int channel = 0; channel < kRgb; ++channel)
      *rgb++ = 255 - ((((255 - rgba[channel]) * alpha) + 127) / 255);
  }
}

ImageFacts InspectImage(const fs::path& path) {
  std::string bytes = ReadStart(path, kUsualHeaderBytes);
  const bool is_jpeg = bytes.starts_with("\xff\xd8");
  // A camera's notes can make the header long.
  if (bytes.size() == kUsualHeaderBytes &&
      (!is_jpeg || JpegScan(bytes).size() < kComparedScanBytes))
    bytes = ReadStart(path, UINTMAX_MAX);
  const Image size = Decode(bytes, kSizeOnly).image;
  uint64_t content = 0;
  if (is_jpeg) {
    const std::string_view scan = JpegScan(bytes);
    std::error_code error;
    content = Hash(scan.substr(0, kComparedScanBytes)) +
              fs::file_size(path, error) - (bytes.size() - scan.size());
  } else {
    content = HashOfPixels(bytes);
  }
  return {std::min(size.width, size.height),
          content + Hash(Concat(size.width, "x", size.height))};
}

Image ReadImage(const fs::path& path, int side, double most_aspect) {
  const Decoded decoded =
      Decode(ReadStart(path, UINTMAX_MAX), kDecodingMargin * side);
  const Image& large = decoded.image;
  const double shorter = std::min(large.width, large.height);
  const auto scaled = [&](int length) {
    return static_cast<int>(
        std::lround(side * std::min(length / shorter, most_aspect)));
  };
  Image image = {.width = scaled(large.width), .height = scaled(large.height)};
  image.rgb.resize(static_cast<size_t>(image.width) * image.height * kRgb);
  Resample(large, MiddleOf(large, image.width, image.height), image.width,
           image.height, image.rgb.data());
  return Upright(std::move(image), OrientationOf(decoded.exif));
}

SqueezedImage ReadSqueezedImage(const fs::path& path, int side,
                                double most_aspect) {
  // Without a margin, since a box of it is scaled once more.
  const Decoded decoded = Decode(ReadStart(path, UINTMAX_MAX), side);
  const Image& large = decoded.image;
  const auto longest =
      static_cast<int>(most_aspect * std::min(large.width, large.height));
  const Box box = MiddleOf(large, std::min(large.width, longest),
                           std::min(large.height, longest));
  Image square = {.width = side, .height = side};
  square.rgb.resize(static_cast<size_t>(side) * side * kRgb);
  Resample(large, box, side, side, square.rgb.data());
  const int orientation = OrientationOf(decoded.exif);
  return {
      Upright(std::move(square), orientation),
      static_cast<float>(IsTransposed(orientation) ? box.height / box.width
                                                   : box.width / box.height)};
}

}  // namespace muster::trainer
