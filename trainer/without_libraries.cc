// Takes the place of the files that need more than LibTorch, on a machine that
// has only PyTorch. IDX files, BMP images and state dicts still work there.

#include <filesystem>
#include <functional>

#include "trainer/data/unpack.h"
#include "trainer/error.h"
#include "trainer/images/codecs.h"
#include "trainer/weights/download.h"
#include "trainer/weights/safetensors_header.h"

namespace muster::trainer {
namespace {

[[noreturn]] void ThrowUnbuilt(const char* what) {
  throw std::runtime_error(Concat(
      "this muster-train was built with LibTorch alone, so it cannot ", what,
      "; build it with libjpeg, libpng, libwebp, libexif, libarchive, libcurl, "
      "OpenSSL and "
      "nlohmann_json"));
}

}  // namespace

Decoded DecodeJpeg(std::string_view /*bytes*/, int /*side*/) {
  ThrowUnbuilt("read JPEG");
}
Decoded DecodePng(std::string_view /*bytes*/, int /*side*/) {
  ThrowUnbuilt("read PNG");
}
Decoded DecodeWebp(std::string_view /*bytes*/, int /*side*/) {
  ThrowUnbuilt("read WebP");
}
std::string EncodePng(const Image& /*image*/) { return ""; }
// Only those formats hold EXIF.
int OrientationOf(std::string_view /*exif*/) { return 1; }
void Unpack(const std::filesystem::path& /*archive*/,
            const std::filesystem::path& /*folder*/,
            const std::function<void()>& /*on_progress*/) {
  ThrowUnbuilt("read zip and tar files");
}

std::string PretrainedUrl(const std::string& /*model*/) {
  ThrowUnbuilt("fetch weights");
}
std::filesystem::path FetchWeights(const std::string& /*url*/) {
  ThrowUnbuilt("fetch weights");
}
SafetensorsHeader ReadSafetensorsHeader(std::string_view /*file*/) {
  ThrowUnbuilt("read safetensors");
}

}  // namespace muster::trainer
