// How a daemon's log reaches its standard error.

#ifndef MUSTER_COMMON_OPTIONS_LOG_OUTPUT_H_
#define MUSTER_COMMON_OPTIONS_LOG_OUTPUT_H_

#include <string_view>

#include "absl/base/log_severity.h"

namespace muster {

// From now on, each entry of the log is text, or a line of JSON.
void StartLogging(bool as_json);

// Where standard error is systemd's journal, each line gets its priority.
void WriteToLog(absl::LogSeverity severity, std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_LOG_OUTPUT_H_
