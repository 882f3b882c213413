#ifndef MUSTER_TRAINER_FILES_H_
#define MUSTER_TRAINER_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>

namespace muster::trainer {

// Throws InputError, which calls the file `what`.
std::string ReadWholeFile(const std::filesystem::path& path,
                          std::string_view what);

// Readers see the whole file or none of it. Throws if it cannot be written.
void WriteWholeFile(const std::filesystem::path& path,
                    std::string_view content);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_FILES_H_
