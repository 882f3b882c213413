#include "scheduler/logs/events.h"

#include <cmath>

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

TEST(Events, AHalfWrittenLastLineIsAnErrorOnlyOnceTheTaskHasEnded) {
  const TempFolder folder;
  WriteFile(folder / "events",
            "\xef\xbb\xbf{\"metrics\": {\"a\": 1}}\r\n\r\n{\"metr");
  const auto read = [&](bool complete) {
    std::vector<std::string> seen;
    CHECK_OK(ReadEvents(
        folder / "events", complete, [&](const absl::StatusOr<Event>& event) {
          seen.emplace_back(event.ok() ? "event" : event.status().message());
          return absl::OkStatus();
        }));
    return seen;
  };
  EXPECT_THAT(read(false), testing::ElementsAre("event"));
  EXPECT_THAT(
      read(true),
      testing::ElementsAre("event", testing::StartsWith("line 3 was skipped")));
}

}  // namespace
}  // namespace muster::scheduler
