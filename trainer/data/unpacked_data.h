#ifndef MUSTER_TRAINER_DATA_UNPACKED_DATA_H_
#define MUSTER_TRAINER_DATA_UNPACKED_DATA_H_

#include <filesystem>

#include "trainer/collectives/group.h"
#include "trainer/progress_reporter.h"

namespace muster::trainer {

// The content of data that IsPacked, in a temporary folder that the ranks of a
// node share. Every rank makes one.
class UnpackedData {
 public:
  UnpackedData(const std::filesystem::path& data, const Group& group,
               ProgressReporter& reporter);

  const std::filesystem::path& folder() const { return folder_; }

 private:
  // The last rank to let go of it removes it.
  struct Scratch {
    explicit Scratch(std::filesystem::path where);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    const std::filesystem::path path;
    int fd = -1;
  };

  const Scratch scratch_;
  std::filesystem::path folder_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_UNPACKED_DATA_H_
