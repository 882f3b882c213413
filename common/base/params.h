// A job's parameters.

#ifndef MUSTER_COMMON_BASE_PARAMS_H_
#define MUSTER_COMMON_BASE_PARAMS_H_

#include <map>
#include <string>
#include <string_view>

namespace muster {

// By name. Values are text, as they go on a command line.
using Params = std::map<std::string, std::string>;

// `word` with each value in place of its {name}. Other braces stay, as does a
// shell's ${name}.
std::string FillParams(std::string_view word, const Params& params);

// Whether FillParams would put this one into `word`.
bool MentionsParam(std::string_view word, const std::string& name);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_PARAMS_H_
