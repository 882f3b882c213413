#include "common/base/params.h"

namespace muster {

std::string FillParams(std::string_view word, const Params& params) {
  std::string filled;
  for (size_t close = word.find('}'); close != std::string_view::npos;
       close = word.find('}')) {
    const size_t open = word.rfind('{', close);
    const bool may_name =
        open != std::string_view::npos && (open == 0 || word[open - 1] != '$');
    const auto param =
        may_name
            ? params.find(std::string(word.substr(open + 1, close - open - 1)))
            : params.end();
    if (param == params.end()) {
      filled += word.substr(0, close + 1);
    } else {
      filled.append(word.substr(0, open)).append(param->second);
    }
    word.remove_prefix(close + 1);
  }
  return filled.append(word);
}

bool MentionsParam(std::string_view word, const std::string& name) {
  return FillParams(word, {{name, ""}}).size() != word.size();
}

}  // namespace muster
