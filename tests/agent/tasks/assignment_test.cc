#include "agent/tasks/assignment.h"

#include "common/base/process.h"
#include "gtest/gtest.h"

namespace muster::agent {
namespace {

TEST(Assignment, OneOfVersion1KeepsWhatAStartedTaskNeeds) {
  const TaskDirectory directory(Path(testing::TempDir()) / RandomHex(8));
  ASSERT_TRUE(MakeDirectories(directory.Control()).ok());
  // The job 7, with a command, the variable K=V, code, an input and a time
  // limit.
  const std::string bytes =
      "\x0a\x02\x08\x07"
      "\x1a\x02sh"
      "\x22\x06\x0a\x01K\x12\x01V"
      "\x3a\x02xy"
      "\x4a\x08\x0a\x01i\x12\x03\x0a\x01z"
      "\xb2\x01\x02\x08\x3c";
  ASSERT_TRUE(ReplaceFile(directory.AssignmentFile(), bytes,
                          Durability::kSurvivesProcess)
                  .ok());

  const v1::Assignment assignment = ReadAssignment(directory).value();

  EXPECT_EQ(assignment.id().job(), 7);
  EXPECT_EQ(assignment.spec().env().at("K"), "V");
  EXPECT_EQ(assignment.spec().code_digest(), "xy");
  EXPECT_EQ(assignment.spec().inputs().at("i").digest(), "z");
  EXPECT_EQ(assignment.spec().time_limit().seconds(), 60);
  EXPECT_TRUE(RemoveTree(directory.root()).ok());
}

}  // namespace
}  // namespace muster::agent
