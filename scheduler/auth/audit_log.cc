#include "scheduler/auth/audit_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::scheduler {
namespace {

constexpr int kAuditFormatVersion = 1;
constexpr int64_t kAuditPageBytes = kMiB;

std::optional<AuditEntry> ParseAuditLine(std::string_view line) {
  try {
    const nlohmann::json json = nlohmann::json::parse(line);
    AuditEntry entry = {.user = json.at("user"),
                        .action = json.at("action"),
                        .subject = json.at("subject"),
                        .result = json.at("result")};
    if (absl::ParseTime(absl::RFC3339_full, json.at("time").get<std::string>(),
                        &entry.time, nullptr))
      return entry;
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

absl::Status AuditLog::Append(const AuditEntry& entry,
                              Durability durability) const {
  const nlohmann::ordered_json json = {
      {"version", kAuditFormatVersion},
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", entry.time,
                                absl::UTCTimeZone())},
      {"user", entry.user},
      {"action", entry.action},
      {"subject", entry.subject},
      {"result", entry.result}};
  ASSIGN_OR_RETURN(const UniqueFd file,
                   Open(path_, O_WRONLY | O_CREAT | O_APPEND));
  RETURN_IF_ERROR(WriteAll(
      file.get(),
      json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
          "\n",
      path_));
  return durability == Durability::kSurvivesProcess ||
                 fdatasync(file.get()) == 0
             ? absl::OkStatus()
             : ErrnoError("flush", path_.native());
}

absl::StatusOr<AuditLog::Page> AuditLog::Read(int64_t end, int limit) const {
  Page page;
  end = std::min(end, SizeOrZero(path_));
  if (end <= 0) return page;
  ASSIGN_OR_RETURN(const UniqueFd file, Open(path_, O_RDONLY));
  const int64_t first = std::max<int64_t>(0, end - kAuditPageBytes);
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadAt(file.get(), first, end - first, path_));
  std::string_view rest = bytes;
  while (!rest.empty() && std::ssize(page.entries) < limit) {
    const size_t start = rest.substr(0, rest.size() - 1).rfind('\n') + 1;
    // It may begin before these bytes, unless it fills them.
    if (start == 0 && first > 0 && rest.size() < bytes.size()) break;
    if (std::optional<AuditEntry> entry = ParseAuditLine(rest.substr(start)))
      page.entries.push_back(*std::move(entry));
    rest = rest.substr(0, start);
  }
  page.start = first + std::ssize(rest);
  return page;
}

}  // namespace muster::scheduler
