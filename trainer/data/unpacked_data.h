#ifndef MUSTER_TRAINER_DATA_UNPACKED_DATA_H_
#define MUSTER_TRAINER_DATA_UNPACKED_DATA_H_

#include <filesystem>
#include <memory>

#include "trainer/collectives/group.h"
#include "trainer/narrator.h"

namespace muster::trainer {

// The content of data that IsPacked, in a temporary folder that the ranks of a
// node share. Every rank makes one, and keeps it until all have read their
// last.
class UnpackedData {
 public:
  UnpackedData(const std::filesystem::path& data, const Group& group,
               Narrator& narrator);

  const std::filesystem::path& folder() const { return folder_; }

 private:
  struct Remover {
    void operator()(const std::filesystem::path* path) const;
  };

  std::filesystem::path scratch_;
  std::filesystem::path folder_;
  // Set by the rank that unpacks.
  std::unique_ptr<const std::filesystem::path, Remover> to_remove_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_UNPACKED_DATA_H_
