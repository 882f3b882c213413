#include "cli/submit/job_file.h"

#include <unistd.h>

#include "common/base/process.h"
#include "gmock/gmock.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"

namespace muster::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<JobRequest> ReadText(std::string_view text) {
  const Path path = Path(testing::TempDir()) / (RandomHex(8) + ".yaml");
  EXPECT_TRUE(ReplaceFile(path, text, Durability::kSurvivesProcess).ok());
  absl::StatusOr<JobRequest> request = ReadJobFile(path);
  unlink(path.c_str());
  return request;
}

TEST(JobFile, WhatIsRenderedReadsBackAsTheSameJob) {
  const JobRequest request = ReadText(R"(
command: [python, train.py, "--note", "a: b"]
gpus: 0.5
memory: 16G
time_limit: 2h30m
exclusive: yes
only_node: [a, b]
no_retry_on: 2
after_any: [3, 4]
env: {EMPTY: "", NULLISH: "null"}
input: {birds: "data:birds@2"}
)")
                                 .value();
  EXPECT_EQ(request.spec.memory_bytes(), int64_t{16} << 30);
  EXPECT_EQ(request.spec.time_limit().seconds(), 9000);
  EXPECT_THAT(request.spec.only_nodes(), ElementsAre("a", "b"));
  const std::string rendered = RenderJobFile(request);
  EXPECT_THAT(rendered, testing::Not(HasSubstr("after_failure")));
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
      ReadText(rendered).value().spec, request.spec))
      << rendered;
}

TEST(JobFile, AnErrorNamesTheLineAndTheOption) {
  EXPECT_THAT(ReadText("command: 'true'\n\nretries: many\n").status().message(),
              testing::AllOf(HasSubstr(".yaml:3"), HasSubstr("retries")));
  EXPECT_THAT(ReadText("command: 'true'\ngpus: [1, 2]\n").status().message(),
              HasSubstr("gpus"));
}

TEST(JobFlags, OverrideAFileAndReplaceItsDependencies) {
  JobRequest request =
      ReadText("command: 'true'\npreemptible: true\nafter: 1\nenv: {A: '1'}\n")
          .value();
  JobFlags flags;
  const std::vector<std::string> words = {"--no-preemptible", "--after-any",
                                          "2", "--env", "B=2"};
  ASSERT_TRUE(Parse({.summary = "", .options = flags.Options()}, words).ok());
  flags.ApplyTo(request);
  EXPECT_FALSE(request.spec.preemptible());
  ASSERT_EQ(request.spec.after_size(), 1);
  EXPECT_EQ(request.spec.after(0).job(), 2);
  EXPECT_EQ(request.spec.env_size(), 2);
}

}  // namespace
}  // namespace muster::cli
