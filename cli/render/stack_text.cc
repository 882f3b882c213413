#include "cli/render/stack_text.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

// "0-2, 5"
std::string RankRanges(const v1::StackGroup& group) {
  std::vector<std::string> ranges;
  for (int first = 0, last = 0; first < group.ranks_size(); first = ++last) {
    while (last + 1 < group.ranks_size() &&
           group.ranks(last + 1) - 1 == group.ranks(last))
      ++last;
    ranges.push_back(absl::StrCat(group.ranks(first)));
    if (last > first) absl::StrAppend(&ranges.back(), "-", group.ranks(last));
  }
  return absl::StrJoin(ranges, ", ");
}

// Without the folder of the environment, which is the same in every line.
std::string_view ShortPath(std::string_view file) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t place = file.rfind(kPackages);
  return place == std::string_view::npos
             ? file
             : file.substr(place + kPackages.size());
}

std::string RenderGroup(const v1::StackGroup& group) {
  std::string text = absl::StrCat("\n", Printable(group.title()));
  text[1] = absl::ascii_toupper(text[1]);
  if (group.ranks_size() > 2)
    absl::StrAppend(&text, " (", RankRanges(group), ")");
  text += "\n";
  for (const v1::StackGroup::Frame& frame : group.frames())
    absl::StrAppend(&text, "    ", Printable(frame.function()), " (",
                    Printable(ShortPath(frame.file())),
                    frame.line() > 0 ? absl::StrCat(":", frame.line()) : "",
                    ")\n");
  return text;
}

}  // namespace

std::string RenderStacks(int64_t job, const v1::GetStacksResponse& stacks,
                         bool all) {
  std::string text = absl::StrCat(
      "Job ", job, ", attempt ", stacks.attempt(), ", at ",
      absl::FormatTime("%Y-%m-%d %H:%M:%S", FromMessage(stacks.time()),
                       absl::LocalTimeZone()),
      ": ",
      stacks.summary().empty() ? "it has no process"
                               : Printable(stacks.summary()),
      ".\n");
  for (const std::string& note : stacks.notes())
    absl::StrAppend(&text, Printable(note), "\n");
  for (const v1::StackGroup& group : stacks.groups())
    text += RenderGroup(group);
  if (all) {
    for (const v1::StackGroup& group : stacks.others())
      text += RenderGroup(group);
  } else if (!stacks.others().empty()) {
    text += "\n--all adds their other threads and processes.\n";
  }
  return text;
}

}  // namespace muster::cli
