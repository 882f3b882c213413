#include "scheduler/api/rights.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "scheduler/api/messages.h"
#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

v1::Job ShownTo(const Caller& caller, const std::string& more = "") {
  v1::Job job =
      ToApi(Job{.id = JobId{1},
                .owner = "alice",
                .spec = std::make_shared<const JobSpec>(SpecOf(more + R"pb(
                  command: "train"
                  gpus: 2
                  image: "ours"
                  queue: "vision"
                  env { key: "HF_TOKEN" value: "hf_made_up_for_this_test" }
                  env { key: "EPOCHS" value: "3" })pb"))});
  Restrict(caller, job);
  return job;
}

TEST(Restrict, TheOwnerSeesAll) {
  EXPECT_EQ(ShownTo({.name = "alice", .is_of_team = true})
                .spec()
                .env()
                .at("HF_TOKEN"),
            "hf_made_up_for_this_test");
}

TEST(Restrict, TheQueueSeesAllButCredentialsUnlessTheJobIsPrivate) {
  const Caller colleague = {.name = "bob", .queues = {"vision"}};
  const v1::Job job = ShownTo(colleague);
  EXPECT_EQ(job.spec().env().at("HF_TOKEN"), "********");
  EXPECT_EQ(job.spec().env().at("EPOCHS"), "3");
  EXPECT_TRUE(ShownTo(colleague, "private: true").restricted());
}

TEST(Restrict, OthersSeeOnlyTheOptionsThatAreVisibleToAll) {
  const v1::Job job = ShownTo({.name = "bob", .queues = {"speech"}});
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::JobSpec::GetReflection()->ListFields(job.spec(), &fields);
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto* field : fields) names.emplace_back(field->name());
  EXPECT_THAT(names, testing::UnorderedElementsAre("gpus", "queue"));
}

}  // namespace
}  // namespace muster::scheduler
