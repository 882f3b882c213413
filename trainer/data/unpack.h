#ifndef MUSTER_TRAINER_DATA_UNPACK_H_
#define MUSTER_TRAINER_DATA_UNPACK_H_

#include <filesystem>
#include <functional>

namespace muster::trainer {

// Writes the plain files of a zip, tar or 7z file below `folder`, and nowhere
// else. It calls `on_progress` often. Throws InputError for a bad archive.
void Unpack(const std::filesystem::path& archive,
            const std::filesystem::path& folder,
            const std::function<void()>& on_progress);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_UNPACK_H_
