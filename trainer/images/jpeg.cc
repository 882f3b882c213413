#include <array>
#include <cstdio>  // Before jpeglib.h, which needs it.
#include <memory>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "trainer/error.h"
#include "trainer/images/codecs.h"

namespace muster::trainer {
namespace {

// A progressive file has about ten. Each costs a pass over the whole image.
constexpr int kMaxScans = 200;

// Unwinds through libjpeg, which holds nothing that jpeg_destroy does not free.
[[noreturn]] void FailJpeg(j_common_ptr info) {
  std::array<char, JMSG_LENGTH_MAX> message = {};
  info->err->format_message(info, message.data());
  throw BadImage(
      Concat("the JPEG data is damaged or cut short (", message.data(), ")"));
}

// After these libjpeg would make up pixels. Its other warnings, as of stray
// bytes between markers, are common in good files.
void OnJpegWarning(j_common_ptr info, int /*level*/) {
  const int code = info->err->msg_code;
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC)
    FailJpeg(info);
}

void LimitScans(j_common_ptr info) {
  if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > kMaxScans)
    throw BadImage(Concat("it has more than the limit of ", kMaxScans,
                          " progressive scans"));
}

std::string ExifOf(const jpeg_decompress_struct& info) {
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr;
       marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data),
                                marker->data_length);
    if (data.starts_with("Exif")) return std::string(data);
  }
  return "";
}

// In place. Inks are stored inverted, as Adobe's programs began it.
void CmykToRgb(std::vector<uint8_t>& pixels) {
  size_t end = 0;
  for (size_t at = 0; at < pixels.size(); at += 4) {
    const int white = pixels[at + 3];
    for (int channel = 0; channel < kRgb; ++channel)
      pixels[end++] = ((pixels[at + channel] * white) + 127) / 255;
  }
  pixels.resize(end);
}

}  // namespace

Decoded DecodeJpeg(std::string_view bytes, int side) {
  jpeg_error_mgr errors = {};
  jpeg_progress_mgr progress = {.progress_monitor = LimitScans};
  jpeg_decompress_struct info = {.err = jpeg_std_error(&errors)};
  errors.error_exit = FailJpeg;
  errors.emit_message = OnJpegWarning;
  jpeg_create_decompress(&info);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)>
      destroy(&info, jpeg_destroy_decompress);
  info.progress = &progress;
  jpeg_mem_src(&info, reinterpret_cast<const uint8_t*>(bytes.data()),
               bytes.size());
  jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&info, TRUE);
  Image image = SizedImage(info.image_width, info.image_height);
  if (side == kSizeOnly) return {image};

  // These three reductions have vectorised code; the other eighths do not.
  while (info.scale_denom < 8 &&
         std::min(info.image_width, info.image_height) >=
             2 * info.scale_denom * side)
    info.scale_denom *= 2;
  const bool inks = info.num_components == 4;
  info.out_color_space = inks ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(&info);
  image = SizedImage(info.output_width, info.output_height);
  const size_t row_bytes = size_t{info.output_width} * info.output_components;
  image.rgb.resize(row_bytes * image.height);
  while (info.output_scanline < info.output_height) {
    uint8_t* row = &image.rgb[row_bytes * info.output_scanline];
    jpeg_read_scanlines(&info, &row, 1);
  }
  if (inks) CmykToRgb(image.rgb);
  return {std::move(image), ExifOf(info)};
}

}  // namespace muster::trainer
