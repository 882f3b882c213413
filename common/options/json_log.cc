#include "common/options/json_log.h"

#include <unistd.h>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "nlohmann/json.hpp"

namespace muster {
namespace {

class JsonSink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    const nlohmann::ordered_json line = {
        {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", entry.timestamp(),
                                  absl::UTCTimeZone())},
        {"level",
         absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity()))},
        {"message", entry.text_message()},
        {"source",
         absl::StrCat(entry.source_basename(), ":", entry.source_line())}};
    WriteAll(
        STDERR_FILENO,
        line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
            "\n",
        "standard error")
        .IgnoreError();
  }
};

}  // namespace

void LogAsJson() {
  static absl::NoDestructor<JsonSink> sink;
  absl::AddLogSink(sink.get());
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
}

}  // namespace muster
