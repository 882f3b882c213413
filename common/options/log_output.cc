#include "common/options/log_output.h"

#include <sys/stat.h>
#include <unistd.h>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "nlohmann/json.hpp"

namespace muster {
namespace {

// The variable is inherited, so it counts only if it names this very stream.
bool LogsToJournal() {
  struct stat stream = {};
  return fstat(STDERR_FILENO, &stream) == 0 &&
         GetEnv("JOURNAL_STREAM") ==
             absl::StrCat(stream.st_dev, ":", stream.st_ino);
}

std::string_view PriorityOf(absl::LogSeverity severity) {
  if (severity == absl::LogSeverity::kInfo) return "<6>";
  return severity == absl::LogSeverity::kWarning ? "<4>" : "<3>";
}

std::string AsJson(const absl::LogEntry& entry) {
  const nlohmann::ordered_json line = {
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", entry.timestamp(),
                                absl::UTCTimeZone())},
      {"level",
       absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity()))},
      {"message", entry.text_message()},
      {"source",
       absl::StrCat(entry.source_basename(), ":", entry.source_line())}};
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class StderrSink final : public absl::LogSink {
 public:
  explicit StderrSink(bool as_json) : as_json_(as_json) {}

  void Send(const absl::LogEntry& entry) override {
    // A fatal entry comes a second time, with the stack.
    if (!entry.stacktrace().empty()) {
      if (!as_json_) WriteToLog(entry.log_severity(), entry.stacktrace());
    } else if (as_json_) {
      WriteToLog(entry.log_severity(), AsJson(entry));
    } else {
      WriteToLog(entry.log_severity(), entry.text_message_with_prefix());
    }
  }

 private:
  const bool as_json_;
};

}  // namespace

void StartLogging(bool as_json) {
  static absl::NoDestructor<StderrSink> sink(as_json);
  absl::InitializeLog();
  absl::AddLogSink(sink.get());
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
}

void WriteToLog(absl::LogSeverity severity, std::string_view text) {
  static const bool kIsJournal = LogsToJournal();
  std::string lines;
  for (const std::string_view line : absl::StrSplit(text, '\n'))
    absl::StrAppend(&lines, kIsJournal ? PriorityOf(severity) : "", line, "\n");
  WriteAll(STDERR_FILENO, lines, "standard error").IgnoreError();
}

}  // namespace muster
