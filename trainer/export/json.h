// Writes JSON. The trainer can be built with nothing but LibTorch, so it uses
// no library for that.

#ifndef MUSTER_TRAINER_EXPORT_JSON_H_
#define MUSTER_TRAINER_EXPORT_JSON_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::trainer {

// Each of these takes and returns JSON text.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;

std::string JsonString(std::string_view text);
std::string JsonInteger(int64_t number);
// The shortest text that reads back the same; null if it is not finite.
std::string JsonNumber(double number);
std::string JsonArray(const std::vector<std::string>& items,
                      std::string_view line_break = "");
std::string JsonObject(const JsonMembers& members,
                       std::string_view line_break = "");

template <typename Items, typename Render>
std::string JsonArrayOf(const Items& items, Render render,
                        std::string_view line_break = "") {
  std::vector<std::string> rendered;
  rendered.reserve(items.size());
  for (const auto& item : items) rendered.push_back(render(item));
  return JsonArray(rendered, line_break);
}

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_JSON_H_
