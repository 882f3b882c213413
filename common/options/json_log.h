#ifndef MUSTER_COMMON_OPTIONS_JSON_LOG_H_
#define MUSTER_COMMON_OPTIONS_JSON_LOG_H_

namespace muster {

// From now on, each entry of the log is a line of JSON on standard error.
void LogAsJson();

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_JSON_LOG_H_
