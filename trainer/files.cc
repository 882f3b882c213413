#include "trainer/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "trainer/error.h"

namespace muster::trainer {

std::string ReadWholeFile(const std::filesystem::path& path,
                          std::string_view what) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  if (error || !std::ifstream(path, std::ios::binary)
                    .read(bytes.data(), std::ssize(bytes)))
    throw InputError(Concat("cannot read ", what, ": ",
                            error ? error.message() : std::strerror(errno)));
  return bytes;
}

void WriteWholeFile(const std::filesystem::path& path,
                    std::string_view content) {
  const std::filesystem::path draft =
      Concat(path.native(), ".", getpid(), ".new");
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    std::remove(draft.c_str());  // It may be what fills the disk.
    throw std::runtime_error(
        Concat("cannot write ", path.native(), ": ", cause));
  }
  std::filesystem::rename(draft, path);
}

}  // namespace muster::trainer
