#include "trainer/data/gzip_reader.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

template <typename Function>
Function* Zlib(const char* name) {
  static void* const kLibrary = dlopen("libz.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = kLibrary == nullptr ? nullptr : dlsym(kLibrary, name);
  if (function == nullptr)
    throw std::runtime_error("cannot load libz.so.1; install zlib");
  return reinterpret_cast<Function*>(function);
}

}  // namespace

GzipReader::GzipReader(std::filesystem::path path)
    : path_(std::move(path)),
      file_(Zlib<void*(const char*, const char*)>("gzopen")(path_.c_str(),
                                                            "rbe")) {
  if (file_ == nullptr)
    throw InputError(
        Concat("cannot open ", path_.native(), ": ", std::strerror(errno)));
}

GzipReader::~GzipReader() { Zlib<int(void*)>("gzclose")(file_); }

size_t GzipReader::Read(uint8_t* buffer, unsigned size) {
  const int count =
      Zlib<int(void*, void*, unsigned)>("gzread")(file_, buffer, size);
  int code = 0;
  const std::string_view message =
      Zlib<const char*(void*, int*)>("gzerror")(file_, &code);
  if (code == 0) return count;
  // zlib's message begins with the path.
  throw InputError(Concat(
      path_.native(), ": the gzip data is damaged or cut short (",
      message.substr(message.rfind(": ") + 2), "); download the file again"));
}

}  // namespace muster::trainer
