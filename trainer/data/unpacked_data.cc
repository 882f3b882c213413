#include "trainer/data/unpacked_data.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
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
               const std::filesystem::path& folder,
               ProgressReporter& reporter) {
  const bool is_one = !std::filesystem::is_directory(data);
  const std::vector<std::string> names =
      is_one ? std::vector<std::string>{data.filename()} : PackedFiles(data);
  std::filesystem::create_directories(folder);
  for (const std::string& name : names) {
    const std::filesystem::path file = is_one ? data : data / name;
    const std::string_view ending = ArchiveEnding(name);
    if (ending.empty()) {
      std::filesystem::copy_file(file, folder / name,
                                 std::filesystem::copy_options::skip_existing);
      continue;
    }
    reporter.Say(Concat("Unpacking ", name, "."));
    Unpack(file,
           names.size() == 1
               ? folder
               : folder / name.substr(0, name.size() - ending.size()),
           [&] {
             if (reporter.HasBeenSilentLong())
               reporter.Say(Concat("Still unpacking ", name, "."));
           });
  }
}

std::string NameOfScratch(const Group& group) {
  std::random_device random;
  return group.Gather(Concat("muster-data-", random(), "-", random())).front();
}

[[noreturn]] void ThrowUnusable(const std::filesystem::path& folder) {
  throw std::runtime_error(Concat("cannot unpack into ", folder.native(), ": ",
                                  std::strerror(errno),
                                  "; set TMPDIR to a folder on a local disk"));
}

}  // namespace

UnpackedData::Scratch::Scratch(std::filesystem::path where)
    : path(std::move(where)) {
  mkdir(path.c_str(), S_IRWXU);
  fd = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0 || flock(fd, LOCK_SH) != 0) ThrowUnusable(path);
}

UnpackedData::Scratch::~Scratch() {
  flock(fd, LOCK_UN);
  std::error_code error;
  if (flock(fd, LOCK_EX | LOCK_NB) == 0)
    std::filesystem::remove_all(path, error);
  close(fd);
}

UnpackedData::UnpackedData(const std::filesystem::path& data,
                           const Group& group, ProgressReporter& reporter)
    : scratch_(std::filesystem::temp_directory_path() / NameOfScratch(group)),
      folder_(scratch_.path /
              std::filesystem::weakly_canonical(data).filename()) {
  group.Gather("");  // So that no rank removes it before all hold it.
  // One unpacks. The others wait on a lock, since a collective would run out of
  // time.
  const std::unique_ptr<FILE, int (*)(FILE*)> turn(
      std::fopen((scratch_.path / ".lock").c_str(), "we"), std::fclose);
  if (turn == nullptr || flock(fileno(turn.get()), LOCK_EX) != 0)
    ThrowUnusable(scratch_.path);
  if (!std::filesystem::exists(folder_)) {
    UnpackAll(data, scratch_.path / ".new", reporter);
    std::filesystem::rename(scratch_.path / ".new", folder_);
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.is_directory() && HoldsIdxFiles(entry.path()))
      folder_ = entry.path();
  }
}

}  // namespace muster::trainer
