#ifndef MUSTER_TRAINER_IMAGES_PHOTO_STORE_H_
#define MUSTER_TRAINER_IMAGES_PHOTO_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace muster::trainer {

// Decoded photos of one size, by their index, in a file without a name. The
// ranks of a node share it, so each photo is decoded once there, and it goes
// with the last of them however they end. If there is room for only some, it
// keeps the first: an epoch visits each once, so evicting would gain nothing.
// Any thread may call it.
class PhotoStore {
 public:
  struct Shape {
    int64_t bytes() const;

    int64_t photos = 0;
    int64_t photo_bytes = 0;
  };
  struct Photo {
    const uint8_t* pixels = nullptr;
    float aspect = 1;
  };

  // In memory if all fits in `memory_bytes`, and otherwise on a local disk, of
  // whose free space it takes at most half.
  static std::unique_ptr<PhotoStore> Create(Shape shape, int64_t memory_bytes,
                                            int64_t most_bytes);
  // Another process's, by its Address. Null if that is out of reach.
  static std::unique_ptr<PhotoStore> Open(const std::string& address);

  PhotoStore(const PhotoStore&) = delete;
  PhotoStore& operator=(const PhotoStore&) = delete;
  ~PhotoStore();

  std::string Address() const;
  const Shape& shape() const { return shape_; }  // Of what there is room for.
  bool is_in_memory() const { return is_in_memory_; }

  std::optional<Photo> Find(int64_t index) const;
  // It keeps nothing if there is no room.
  void Keep(int64_t index, const Photo& photo) const;

 private:
  PhotoStore(int fd, Shape shape, bool is_in_memory);

  int64_t OffsetOf(int64_t index) const;

  const int fd_;
  Shape shape_;
  const bool is_in_memory_;
  // A byte for each photo, which says that it is there. Then the photos, each
  // after its aspect.
  std::span<uint8_t> file_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_PHOTO_STORE_H_
