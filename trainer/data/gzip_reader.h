#ifndef MUSTER_TRAINER_DATA_GZIP_READER_H_
#define MUSTER_TRAINER_DATA_GZIP_READER_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace muster::trainer {

// Reads a file, unpacking it if it is gzipped. zlib is loaded at run time, so
// that the trainer builds where only PyTorch and a compiler are installed.
class GzipReader {
 public:
  explicit GzipReader(std::filesystem::path path);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  // Fewer than `size` only at the end. Throws InputError for damaged data.
  size_t Read(uint8_t* buffer, unsigned size);

 private:
  std::filesystem::path path_;
  void* file_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_GZIP_READER_H_
