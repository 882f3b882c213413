// Writes JSON. The trainer builds with nothing but LibTorch, so it has no
// library for that.

#ifndef MUSTER_TRAINER_EXPORT_JSON_H_
#define MUSTER_TRAINER_EXPORT_JSON_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::trainer {

// Each of these takes and returns JSON text.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;

std::string JsonString(std::string_view text);
// The shortest text that reads back the same; null if it is not finite.
std::string JsonNumber(double number);
std::string JsonArray(const std::vector<std::string>& items,
                      std::string_view line_break = "");
std::string JsonObject(const JsonMembers& members,
                       std::string_view line_break = "");

// Readers see the whole file or none of it. Throws if it cannot be written.
void WriteWholeFile(const std::filesystem::path& path,
                    std::string_view content);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_JSON_H_
