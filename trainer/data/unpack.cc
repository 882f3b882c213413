#include "trainer/data/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <cstring>
#include <fstream>
#include <memory>
#include <vector>

#include "trainer/data/folder_listing.h"
#include "trainer/error.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

// Images hardly shrink, so an archive that grows more is not one of images.
constexpr uintmax_t kMostGrowth = 200;
constexpr uintmax_t kAlwaysAllowedBytes = 1 << 30;
constexpr uintmax_t kBytesOfAnEntry = 4096;
constexpr size_t kBufferBytes = 1 << 20;

// libarchive gives names in the encoding of the thread's locale.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  const locale_t utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before_ = uselocale(utf8_);
};

class Unpacker {
 public:
  Unpacker(fs::path path, fs::path folder,
           const std::function<void()>& on_progress)
      : path_(std::move(path)),
        folder_(std::move(folder)),
        on_progress_(on_progress),
        most_bytes_(
            std::max(kAlwaysAllowedBytes, kMostGrowth * fs::file_size(path_))) {
    archive_read_support_filter_all(reader_.get());
    archive_read_support_format_zip(reader_.get());
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_7zip(reader_.get());
  }

  void Run() {
    if (archive_read_open_filename(reader_.get(), path_.c_str(),
                                   kBufferBytes) != ARCHIVE_OK)
      ThrowDamaged();
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(
                              reader_.get(), &entry)) != ARCHIVE_EOF;) {
      if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr)
        ThrowDamaged();
      if (archive_entry_is_encrypted(entry) != 0)
        throw InputError(path_.native() +
                         " needs a password; unpack it, and name the folder");
      Charge(kBytesOfAnEntry);
      const char* same_as = archive_entry_hardlink(entry);
      if (archive_entry_filetype(entry) == AE_IFLNK &&
          IsImageName(archive_entry_pathname(entry)))
        throw InputError(Concat(path_.native(), " holds ",
                                archive_entry_pathname(entry),
                                " only as a link; pack the images themselves, "
                                "as `tar --dereference` does"));
      if (same_as == nullptr && archive_entry_filetype(entry) != AE_IFREG)
        continue;
      const fs::path target = PlaceOf(archive_entry_pathname(entry));
      fs::create_directories(target.parent_path());
      if (same_as == nullptr) {
        Write(target);
      } else if (!fs::exists(target)) {
        fs::create_hard_link(PlaceOf(same_as), target);
      }
    }
  }

 private:
  [[noreturn]] void ThrowDamaged() const {
    const char* cause = archive_error_string(reader_.get());
    throw InputError(Concat("cannot unpack ", path_.native(), ": ",
                            cause == nullptr ? "it is damaged" : cause,
                            "; check that it is a whole zip or tar file"));
  }

  // No link is ever made, so the name alone could lead out.
  fs::path PlaceOf(const char* name) const {
    const fs::path within = fs::path(name).lexically_normal().relative_path();
    if (within.empty() || *within.begin() == "..")
      throw InputError(Concat(
          path_.native(), " holds ", name,
          ", which lies outside it; pack it again from the folder above"));
    return folder_ / within;
  }

  void Charge(uintmax_t bytes) {
    bytes_ += bytes;
    if (bytes_ > most_bytes_)
      throw InputError(Concat(
          path_.native(), " unpacks to more than the limit of ", kMostGrowth,
          " times its size; unpack it, and name the folder"));
    on_progress_();
  }

  void Write(const fs::path& target) {
    std::ofstream file(target, std::ios::binary);
    for (la_ssize_t got = 0;
         file && (got = archive_read_data(reader_.get(), buffer_.data(),
                                          buffer_.size())) != 0;) {
      if (got < 0) ThrowDamaged();
      Charge(got);
      file.write(buffer_.data(), got);
    }
    file.close();
    if (!file)
      throw std::runtime_error(Concat(
          "cannot unpack ", path_.native(), " into ", target.native(), ": ",
          std::strerror(errno), "; set TMPDIR to a folder with room for it"));
  }

  const Utf8Locale locale_;
  const fs::path path_;
  const fs::path folder_;
  const std::function<void()>& on_progress_;
  const uintmax_t most_bytes_;
  uintmax_t bytes_ = 0;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader_{
      archive_read_new(), archive_read_free};
};

}  // namespace

void Unpack(const fs::path& archive, const fs::path& folder,
            const std::function<void()>& on_progress) {
  try {
    Unpacker(archive, folder, on_progress).Run();
  } catch (const fs::filesystem_error& error) {
    throw InputError(Concat("cannot unpack ", archive.native(), ": ",
                            error.path1().native(), ": ",
                            error.code().message()));
  }
}

}  // namespace muster::trainer
