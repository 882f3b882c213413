#include "agent/curves/wandb_link.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int64_t kLogBytesSearched = 16 * kMiB;
constexpr size_t kLongestAnnouncement = 1024;

}  // namespace

std::string WandbLinkIn(std::string_view text) {
  for (size_t at = text.find("wandb"); at != std::string_view::npos;
       at = text.find("wandb", at + 1)) {
    std::string_view line = text.substr(at, kLongestAnnouncement);
    const size_t end = line.find('\n');
    const size_t start = line.find("http", line.find("View run"));
    if (end == std::string_view::npos || start > end) continue;
    line = line.substr(start, end - start);
    // A query may hold a key.
    const std::string_view link(
        line.begin(), std::ranges::find_if(line, [](char c) {
          return !absl::ascii_isgraph(c) || absl::StrContains("?<>\"'", c);
        }));
    if ((link.starts_with("https://") || link.starts_with("http://")) &&
        absl::StrContains(link, "/runs/"))
      return std::string(link);
  }
  return "";
}

std::string WandbLinkFinder::Look() {
  if (offset_ >= kLogBytesSearched || SizeOrZero(log_) <= offset_) return "";
  const absl::StatusOr<UniqueFd> log = OpenRegularFile(log_);
  if (!log.ok()) return "";
  // A line may have been unfinished at the last look.
  const int64_t start = std::max<int64_t>(
      0, offset_ - static_cast<int64_t>(kLongestAnnouncement));
  const std::string text =
      ReadAt(log->get(), start, kLogBytesSearched - start, log_).value_or("");
  std::string link = WandbLinkIn(text);
  offset_ = link.empty() ? start + std::ssize(text) : kLogBytesSearched;
  return link;
}

}  // namespace muster::agent
