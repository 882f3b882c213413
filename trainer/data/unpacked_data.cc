#include "trainer/data/unpacked_data.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "trainer/data/folder_listing.h"
#include "trainer/data/idx.h"
#include "trainer/data/unpack.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

// Beside others, an archive is a folder of its name, as in cats.zip and
// dogs.zip.
void UnpackAll(const std::filesystem::path& data,
               const std::filesystem::path& folder, Narrator& narrator) {
  const bool is_one = !std::filesystem::is_directory(data);
  const std::vector<std::string> names =
      is_one ? std::vector<std::string>{data.filename()} : PackedFiles(data);
  std::filesystem::create_directories(folder);
  for (const std::string& name : names) {
    const std::filesystem::path file = is_one ? data : data / name;
    const std::string_view ending = ArchiveEnding(name);
    if (ending.empty()) {
      std::filesystem::copy_file(file, folder / name);
      continue;
    }
    narrator.Say(Concat("Unpacking ", name, "."));
    Unpack(file,
           names.size() == 1
               ? folder
               : folder / name.substr(0, name.size() - ending.size()),
           [&] {
             if (narrator.HasBeenSilentLong())
               narrator.Say(Concat("Still unpacking ", name, "."));
           });
  }
}

}  // namespace

UnpackedData::UnpackedData(const std::filesystem::path& data,
                           const Group& group, Narrator& narrator) {
  std::random_device random;
  scratch_ =
      std::filesystem::temp_directory_path() /
      group.Gather(Concat("muster-data-", random(), "-", random())).front();
  mkdir(scratch_.c_str(), S_IRWXU);
  // The others wait on a lock, since a collective would run out of time.
  const std::unique_ptr<DIR, int (*)(DIR*)> lock(opendir(scratch_.c_str()),
                                                 closedir);
  if (lock == nullptr || flock(dirfd(lock.get()), LOCK_EX) != 0)
    throw std::runtime_error(Concat(
        "cannot unpack into ", scratch_.native(), ": ", std::strerror(errno),
        "; set TMPDIR to a folder on a local disk"));
  folder_ = scratch_ / std::filesystem::weakly_canonical(data).filename();
  if (!std::filesystem::exists(folder_)) {
    // After a failure it is removed under the lock, and the next rank meets the
    // same error.
    decltype(to_remove_) made(&scratch_);
    UnpackAll(data, scratch_ / ".new", narrator);
    std::filesystem::rename(scratch_ / ".new", folder_);
    to_remove_ = std::move(made);
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.is_directory() && HoldsIdxFiles(entry.path()))
      folder_ = entry.path();
  }
}

void UnpackedData::Remover::operator()(
    const std::filesystem::path* path) const {
  std::error_code error;
  std::filesystem::remove_all(*path, error);
}

}  // namespace muster::trainer
