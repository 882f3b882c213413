// Between parameters as people type them, and as events hold them.

#ifndef MUSTER_COMMON_EVENTS_PARAM_JSON_H_
#define MUSTER_COMMON_EVENTS_PARAM_JSON_H_

#include <string>
#include <string_view>

namespace muster {

// A number, true or false stays as it is, and other text gets quotes.
std::string ParamAsJson(std::string_view text);

// A string loses its quotes, and other values stay as they are.
std::string ParamAsText(std::string_view json);

}  // namespace muster

#endif  // MUSTER_COMMON_EVENTS_PARAM_JSON_H_
