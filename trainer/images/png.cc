#include <png.h>

#include "trainer/error.h"
#include "trainer/images/codecs.h"

namespace muster::trainer {
namespace {

// Unwinds through libpng, to the PngReader that frees it.
[[noreturn]] void FailPng(png_structp /*png*/, const char* message) {
  throw BadImage(
      Concat("the PNG data is damaged or cut short (", message, ")"));
}

void IgnorePngWarning(png_structp /*png*/, const char* /*message*/) {}

void ReadPngBytes(png_structp png, png_bytep out, size_t count) {
  std::string_view& left = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > left.size()) FailPng(png, "the file ends early");
  left.remove_prefix(left.copy(reinterpret_cast<char*>(out), count));
}

struct PngReader {
  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                           FailPng, IgnorePngWarning);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

Decoded DecodePng(std::string_view bytes, int side) {
  const PngReader reader;
  const auto [png, info] = std::pair(reader.png, reader.info);
  png_set_read_fn(png, &bytes, ReadPngBytes);
  png_set_user_limits(png, INT32_MAX, INT32_MAX);  // Ours come next.
  png_read_info(png, info);
  Decoded decoded = {SizedImage(png_get_image_width(png, info),
                                png_get_image_height(png, info))};
  if (side == kSizeOnly) return decoded;

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Image& image = decoded.image;
  const size_t row_bytes = png_get_rowbytes(png, info);
  image.rgb.resize(row_bytes * image.height);
  for (int row = 0; row < passes * image.height; ++row)
    png_read_row(png, &image.rgb[row_bytes * (row % image.height)], nullptr);
  if (png_get_channels(png, info) > kRgb) {
    const size_t pixels = static_cast<size_t>(image.width) * image.height;
    FlattenOnWhite(image.rgb.data(), pixels, image.rgb.data());
    image.rgb.resize(pixels * kRgb);
  }
  png_uint_32 exif_size = 0;
  if (png_bytep exif = nullptr;
      png_get_eXIf_1(png, info, &exif_size, &exif) != 0)
    decoded.exif.assign(exif, exif + exif_size);
  return decoded;
}

std::string EncodePng(const Image& image) {
  png_image header = {.version = PNG_IMAGE_VERSION,
                      .width = static_cast<png_uint_32>(image.width),
                      .height = static_cast<png_uint_32>(image.height),
                      .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0,
                                image.rgb.data(), 0, nullptr) == 0)
    throw BadImage(
        Concat("it cannot be written as PNG (", header.message, ")"));
  bytes.resize(size);
  return bytes;
}

}  // namespace muster::trainer
