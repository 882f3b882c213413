#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "trainer/images/codecs.h"

namespace muster::trainer {
namespace {

constexpr char kDamagedWebp[] = "the WebP data is damaged or cut short";

}  // namespace

Decoded DecodeWebp(std::string_view bytes, int side) {
  const WebPData file = {reinterpret_cast<const uint8_t*>(bytes.data()),
                         bytes.size()};
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0 ||
      WebPGetFeatures(file.bytes, file.size, &config.input) != VP8_STATUS_OK)
    throw BadImage(kDamagedWebp);
  Decoded decoded = {SizedImage(config.input.width, config.input.height)};
  if (side == kSizeOnly) return decoded;

  // Of an animation, the first frame.
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> parts(
      WebPDemux(&file), WebPDemuxDelete);
  WebPIterator frame;
  if (parts == nullptr || WebPDemuxGetFrame(parts.get(), 1, &frame) == 0)
    throw BadImage(kDamagedWebp);
  if (WebPChunkIterator chunk;
      WebPDemuxGetChunk(parts.get(), "EXIF", 1, &chunk) != 0)
    decoded.exif.assign(chunk.chunk.bytes,
                        chunk.chunk.bytes + chunk.chunk.size);

  const int reduction = std::max(1, std::min(frame.width, frame.height) / side);
  Image& image = decoded.image =
      SizedImage(frame.width / reduction, frame.height / reduction);
  const size_t pixels = static_cast<size_t>(image.width) * image.height;
  image.rgb.resize(pixels * 4);
  config.options.use_scaling = reduction > 1 ? 1 : 0;
  config.options.scaled_width = image.width;
  config.options.scaled_height = image.height;
  config.output.colorspace = MODE_RGBA;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {image.rgb.data(), image.width * 4, image.rgb.size()};
  if (WebPDecode(frame.fragment.bytes, frame.fragment.size, &config) !=
      VP8_STATUS_OK)
    throw BadImage(kDamagedWebp);
  FlattenOnWhite(image.rgb.data(), pixels, image.rgb.data());
  image.rgb.resize(pixels * kRgb);
  return decoded;
}

}  // namespace muster::trainer
