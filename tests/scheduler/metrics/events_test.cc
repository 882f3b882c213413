#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "common/events/event.h"
#include "scheduler/metrics/event_blocks.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

TEST(Events, PythonsBareWordsAreNumbersButNotInsideStrings) {
  const Event event =
      ParseEvent(
          R"({"step": 3.0, "metrics": {"a": NaN, "b": -Infinity, "c \" NaN": 1e3}})")
          .value();
  EXPECT_EQ(event.step, 3);
  EXPECT_TRUE(std::isnan(event.metrics.at("a")));
  EXPECT_EQ(event.metrics.at("b"), -INFINITY);
  EXPECT_EQ(event.metrics.at("c \" NaN"), 1000);
}

TEST(Events, ALineThatCannotBeReadSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{", "not a JSON object"},
      {R"({"loss": 1})", "it has no"},
      {R"({"step": 1.5, "metrics": {}})", "whole number"},
      {R"({"metrics": {"loss": "low"}})", "'loss' is not a number"},
      {std::string(1000, '['), "nests deeper"},
      {std::string(kMaxEventLineBytes + 1, '1'), "longer than"}};
  for (const auto& [line, cause] : cases)
    EXPECT_THAT(ParseEvent(line).status(),
                FailsWith(absl::StatusCode::kInvalidArgument, cause));
}

TEST(Events, AParameterKeepsItsJsonEvenIfItIsAHugeNumber) {
  const Event event =
      ParseEvent(
          R"({"params": {"seed": 340282366920938463463374607431768211455, "sizes": [1, 2.5], "name": "a\n"}})")
          .value();
  EXPECT_THAT(
      event.params,
      testing::ElementsAre(
          testing::Pair("name", R"("a\n")"),
          testing::Pair("seed", "340282366920938463463374607431768211455"),
          testing::Pair("sizes", "[1,2.5]")));
}

struct Reading {
  bool operator==(const Reading&) const = default;

  std::vector<double> values;
  std::vector<std::string> warnings;
};

Reading ReadAll(const Path& log, bool complete) {
  Reading reading;
  CHECK_OK(ForEachBlock(log, complete, [&](const EventBlock& block) {
    for (const EventBlock::Source& source : block.sources()) {
      for (const EventBlock::Series& series : source.series())
        reading.values.insert(reading.values.end(), series.values().begin(),
                              series.values().end());
    }
    reading.warnings.insert(reading.warnings.end(), block.warnings().begin(),
                            block.warnings().end());
    return absl::OkStatus();
  }));
  return reading;
}

TEST(Events, AHalfWrittenLastLineIsAnErrorOnlyOnceTheTaskHasEnded) {
  const TempFolder folder;
  WriteFile(folder / "events",
            "\xef\xbb\xbf{\"metrics\": {\"a\": 1}}\r\n\r\n{\"metr");
  EXPECT_EQ(ReadAll(folder / "events", false), (Reading{{1}}));
  EXPECT_THAT(ReadAll(folder / "events", true).warnings,
              testing::ElementsAre(testing::StartsWith("line 3 was skipped")));
}

TEST(Events, TheIndexSaysWhatTheFileDoesAndIsMadeAgainIfDamaged) {
  const TempFolder folder;
  const Path log = folder / "events";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string text;
  Reading expected;
  for (int line = 1; line <= 3000; ++line) {
    if (line == 1500) {
      absl::StrAppend(&text, std::string(3 * kMaxEventLineBytes, 'x'), "\n");
      expected.warnings = {"line 1500 was skipped: it is longer than 256 KiB"};
      continue;
    }
    absl::StrAppend(&text, R"({"metrics": {"a": )", line, "}}",
                    std::string(random() % 900, ' '), "\n");
    expected.values.push_back(line);
  }
  WriteFile(log, text);
  ASSERT_OK(IndexNewBlocks(log, std::ssize(text) / 2, std::ssize(text)));
  EXPECT_EQ(NamesIn(folder / "events.index").size(),
            text.size() / (256 * kKiB));
  EXPECT_EQ(ReadAll(log, true), expected);

  WriteFile(folder / "events.index/1", "damaged");
  ASSERT_OK(RemoveTree(folder / "events.index/5"));
  EXPECT_EQ(ReadAll(log, true), expected);
}

}  // namespace
}  // namespace muster::scheduler
