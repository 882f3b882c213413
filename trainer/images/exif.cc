#include <libexif/exif-data.h>

#include <memory>

#include "trainer/images/codecs.h"

namespace muster::trainer {

int OrientationOf(std::string_view exif) {
  if (exif.empty()) return 1;
  // JPEG has this heading; PNG and WebP mostly do not.
  const std::string headed =
      std::string("Exif\0\0", exif.starts_with("Exif") ? 0 : 6).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(),
                                                            exif_data_unref);
  // Otherwise it would spend time on adding the tags that are missing.
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(),
                      reinterpret_cast<const uint8_t*>(headed.data()),
                      headed.size());
  const ExifEntry* entry =
      exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return 1;
  const int orientation =
      exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

}  // namespace muster::trainer
