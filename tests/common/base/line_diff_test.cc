#include "common/base/line_diff.h"

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

namespace muster {
namespace {

// For texts whose lines are one letter each.
std::string Patched(const std::string& text, const std::string& patch) {
  std::string result;
  size_t read = 0;
  for (const std::string_view line :
       absl::StrSplit(patch, '\n', absl::SkipEmpty())) {
    if (line.starts_with('@')) {
      const size_t first =
          std::max(std::stoi(std::string(line.substr(4))), 1) - 1;
      result += text.substr(read, (2 * first) - read);
      read = 2 * first;
      continue;
    }
    if (line[0] != '-') absl::StrAppend(&result, line.substr(1), "\n");
    if (line[0] == '+') continue;
    EXPECT_EQ(text[read], line[1]);
    read += 2;
  }
  return result + text.substr(read);
}

TEST(UnifiedDiff, TurnsOneTextIntoTheOther) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string a;
    std::string b;
    for (auto lines = random() % 40; lines > 0; --lines) {
      const std::string line = {static_cast<char>('a' + (random() % 3)), '\n'};
      if (random() % 9 != 0) a += line;
      if (random() % 9 != 0) b += line;
    }
    ASSERT_EQ(Patched(a, UnifiedDiff(a, b).value()), b) << "round " << round;
  }
}

TEST(UnifiedDiff, HasThreeLinesOfContextAndMarksAMissingLineBreak) {
  EXPECT_EQ(
      UnifiedDiff("1\n2\n3\n4\n5\n", "1\n2\n3\n4\n5"),
      "@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n+5\n\\ No newline at end of file\n");
  EXPECT_EQ(UnifiedDiff("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
}

TEST(UnifiedDiff, GivesUpOnTextsThatHaveLittleInCommon) {
  EXPECT_EQ(UnifiedDiff(std::string(100'000, '\n'), "a\n"), std::nullopt);
}

}  // namespace
}  // namespace muster
