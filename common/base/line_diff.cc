#include "common/base/line_diff.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"

namespace muster {
namespace {

constexpr int kMostChangedLines = 1000;
constexpr size_t kContextLines = 3;

using Lines = std::vector<std::string_view>;

struct Edit {
  char kind = ' ';  // Or - or +.
  std::string_view line;
};

// Each with its line break.
Lines LinesOf(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// Myers' algorithm. After d edits, of which i are deletions, `reach[d][i]` is
// how far one can have come in `a`.
std::optional<std::vector<Edit>> ShortestEdits(const Lines& a, const Lines& b) {
  const int a_size = static_cast<int>(a.size());
  const int b_size = static_cast<int>(b.size());
  std::vector<std::vector<int>> reach;
  const auto ends_in_insertion = [&](int d, int i) {
    return i == 0 || (i < d && reach[d - 1][i - 1] < reach[d - 1][i]);
  };
  const auto after_edit = [&](int d, int i) {
    if (d == 0) return 0;
    return ends_in_insertion(d, i) ? reach[d - 1][i] : reach[d - 1][i - 1] + 1;
  };
  const auto trace_back = [&](int d, int i) {
    std::vector<Edit> edits;
    for (; d >= 0; --d) {
      const int start = after_edit(d, i);
      for (int x = reach[d][i]; x > start; --x)
        edits.push_back({' ', a[x - 1]});
      if (d == 0) break;
      if (ends_in_insertion(d, i)) {
        edits.push_back({'+', b[start + d - (2 * i) - 1]});
      } else {
        edits.push_back({'-', a[start - 1]});
        --i;
      }
    }
    std::ranges::reverse(edits);
    return edits;
  };
  for (int d = 0; d <= kMostChangedLines; ++d) {
    reach.emplace_back();
    for (int i = 0; i <= d; ++i) {
      int x = after_edit(d, i);
      int y = x + d - (2 * i);
      for (; x < a_size && y < b_size && a[x] == b[y]; ++y) ++x;
      reach[d].push_back(x);
      if (x == a_size && y == b_size) return trace_back(d, i);
    }
  }
  return std::nullopt;
}

// How many lines they span in the text that lacks those of this kind.
int64_t LinesWithout(char kind, std::span<const Edit> edits) {
  return std::ssize(edits) - std::ranges::count(edits, kind, &Edit::kind);
}

void AppendHunk(std::span<const Edit> edits, size_t first, size_t end,
                std::string& patch) {
  const std::span<const Edit> hunk = edits.subspan(first, end - first);
  const auto range = [&](char other) {
    const int64_t count = LinesWithout(other, hunk);
    return absl::StrCat(
        LinesWithout(other, edits.first(first)) + (count > 0 ? 1 : 0), ",",
        count);
  };
  absl::StrAppend(&patch, "@@ -", range('+'), " +", range('-'), " @@\n");
  for (const auto& [kind, line] : hunk) {
    patch += kind;
    absl::StrAppend(
        &patch, line,
        line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  }
}

}  // namespace

std::optional<std::string> UnifiedDiff(std::string_view a, std::string_view b) {
  const std::optional<std::vector<Edit>> edits =
      ShortestEdits(LinesOf(a), LinesOf(b));
  if (!edits) return std::nullopt;
  std::string patch;
  size_t first = 0;
  size_t end = 0;  // Of the hunk that is being gathered.
  for (size_t at = 0; at < edits->size(); ++at) {
    if ((*edits)[at].kind == ' ') continue;
    if (const size_t start = at - std::min(at, kContextLines); start > end) {
      if (end > 0) AppendHunk(*edits, first, end, patch);
      first = start;
    }
    end = std::min(at + 1 + kContextLines, edits->size());
  }
  if (end > 0) AppendHunk(*edits, first, end, patch);
  return patch;
}

}  // namespace muster
