#include "trainer/images/photo_store.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "trainer/launch.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

using Shape = PhotoStore::Shape;

Shape Within(Shape shape, int64_t bytes) {
  const int64_t each = Shape{1, shape.photo_bytes}.bytes();
  shape.photos = std::clamp<int64_t>(bytes / each, 0, shape.photos);
  return shape;
}

// 0 for a folder that is not on a local disk. /tmp is often memory.
int64_t FreeBytesOnLocalDisk(const std::string& folder) {
  // Older kernels' headers lack these.
  constexpr int64_t kXfsMagic = 0x58465342;
  constexpr int64_t kZfsMagic = 0x2fc12fc1;
  constexpr std::array<int64_t, 6> kLocalDisks = {
      EXT4_SUPER_MAGIC,      kXfsMagic, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      OVERLAYFS_SUPER_MAGIC, kZfsMagic};
  struct statfs disk = {};
  if (statfs(folder.c_str(), &disk) != 0 ||
      std::ranges::count(kLocalDisks, disk.f_type) == 0 ||
      access(folder.c_str(), W_OK) != 0)
    return 0;
  return static_cast<int64_t>(disk.f_bavail) * disk.f_bsize;
}

int CreateOnDisk(const std::string& folder, int64_t bytes) {
  std::string path = folder + "/muster-photos-XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return fd;
  unlink(path.c_str());
  // Taken now, so that the next run to start sees what is really free.
  fallocate(fd, 0, 0, bytes);
  return fd;
}

ino_t InodeOf(int fd) {
  struct stat file = {};
  fstat(fd, &file);
  return file.st_ino;
}

}  // namespace

int64_t Shape::bytes() const {
  return photos * (1 + static_cast<int64_t>(sizeof(float)) + photo_bytes);
}

std::unique_ptr<PhotoStore> PhotoStore::Create(Shape shape,
                                               int64_t memory_bytes,
                                               int64_t most_bytes) {
  shape = Within(shape, most_bytes);
  std::string folder = ProcessEnvironment("TMPDIR");
  if (FreeBytesOnLocalDisk(folder) == 0) folder = "/var/tmp";
  const Shape in_memory = Within(shape, memory_bytes);
  const Shape on_disk = Within(shape, FreeBytesOnLocalDisk(folder) / 2);
  const bool is_in_memory = in_memory.photos >= on_disk.photos;
  Shape best = is_in_memory ? in_memory : on_disk;
  const int fd = is_in_memory ? memfd_create("muster-photos", MFD_CLOEXEC)
                              : CreateOnDisk(folder, best.bytes());
  if (ftruncate(fd, best.bytes()) != 0) best.photos = 0;
  return std::unique_ptr<PhotoStore>(new PhotoStore(fd, best, is_in_memory));
}

std::unique_ptr<PhotoStore> PhotoStore::Open(const std::string& address) {
  std::string path;
  ino_t inode = 0;
  Shape shape;
  bool is_in_memory = false;
  std::istringstream(address) >> path >> inode >> shape.photos >>
      shape.photo_bytes >> is_in_memory;
  // In another container, that path may lead to anything.
  if (struct stat file = {}; stat(path.c_str(), &file) != 0 ||
                             file.st_ino != inode ||
                             file.st_size != shape.bytes())
    return nullptr;
  const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
  return std::unique_ptr<PhotoStore>(
      fd < 0 ? nullptr : new PhotoStore(fd, shape, is_in_memory));
}

PhotoStore::PhotoStore(int fd, Shape shape, bool is_in_memory)
    : fd_(fd), shape_(shape), is_in_memory_(is_in_memory) {
  void* start = mmap(nullptr, shape.bytes(), PROT_READ, MAP_SHARED, fd, 0);
  if (start == MAP_FAILED) {
    shape_.photos = 0;
  } else {
    file_ = {static_cast<uint8_t*>(start), static_cast<size_t>(shape.bytes())};
  }
}

PhotoStore::~PhotoStore() {
  if (!file_.empty()) munmap(file_.data(), file_.size());
  if (fd_ >= 0) close(fd_);
}

std::string PhotoStore::Address() const {
  return Concat("/proc/", getpid(), "/fd/", fd_, " ", InodeOf(fd_), " ",
                shape_.photos, " ", shape_.photo_bytes, " ", is_in_memory_);
}

int64_t PhotoStore::OffsetOf(int64_t index) const {
  return shape_.photos +
         (index * (static_cast<int64_t>(sizeof(float)) + shape_.photo_bytes));
}

std::optional<PhotoStore::Photo> PhotoStore::Find(int64_t index) const {
  if (index >= shape_.photos ||
      std::atomic_ref(file_[index]).load(std::memory_order_acquire) == 0)
    return std::nullopt;
  Photo photo = {.pixels = &file_[OffsetOf(index) + sizeof(float)]};
  std::memcpy(&photo.aspect, &file_[OffsetOf(index)], sizeof(float));
  return photo;
}

// Not through the mapping, where a full disk would be a signal. Two that keep
// the same photo at once write the same bytes.
void PhotoStore::Keep(int64_t index, const Photo& photo) const {
  if (index >= shape_.photos) return;
  float aspect = photo.aspect;
  const std::array<iovec, 2> parts = {
      {{&aspect, sizeof(aspect)},
       {const_cast<uint8_t*>(photo.pixels),
        static_cast<size_t>(shape_.photo_bytes)}}};
  if (pwritev(fd_, parts.data(), parts.size(), OffsetOf(index)) !=
      OffsetOf(index + 1) - OffsetOf(index))
    return;
  [[maybe_unused]] const ssize_t marked = pwrite(fd_, "\1", 1, index);
}

}  // namespace muster::trainer
