#include "common/events/param_json.h"

#include "absl/strings/ascii.h"
#include "nlohmann/json.hpp"

namespace muster {

std::string ParamAsJson(std::string_view text) {
  using nlohmann::json;
  const bool may_be_plain =
      text.size() < 40 && text == absl::StripAsciiWhitespace(text);
  const json parsed =
      may_be_plain ? json::parse(text, nullptr, /*allow_exceptions=*/false)
                   : json();
  if (parsed.is_number() || parsed.is_boolean()) return std::string(text);
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string ParamAsText(std::string_view json) {
  const auto parsed =
      nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  return parsed.is_string() ? parsed.get<std::string>() : std::string(json);
}

}  // namespace muster
