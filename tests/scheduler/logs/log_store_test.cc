#include "scheduler/logs/log_store.h"

#include "common/base/process.h"
#include "gtest/gtest.h"

namespace muster::scheduler {
namespace {

TEST(LogStore, SkipsWhatItHasAndWhatWouldLeaveAHole) {
  const Path root = Path(testing::TempDir()) / RandomHex(8);
  LogStore logs(root);
  const Path log = logs.RankLog(JobId{1}, 1, 0);
  const auto append = [&](int64_t offset, std::string_view bytes) {
    return logs.Append(log, 1000, offset, offset, bytes).value();
  };
  EXPECT_EQ(append(4, "late"), 0);
  EXPECT_EQ(append(0, "abc"), 3);
  EXPECT_EQ(append(3, "de"), 5);
  EXPECT_EQ(append(3, "def"), 6);
  EXPECT_EQ(append(9, "late"), 6);
  EXPECT_EQ(ReadFile(log, 100).value(), "abcdef");
  EXPECT_TRUE(RemoveTree(root).ok());
}

TEST(LogStore, BytesThatWereHeldAreWrittenOnDemandOrAskedForAgain) {
  const Path root = Path(testing::TempDir()) / "held_logs";
  ASSERT_TRUE(RemoveTree(root).ok());
  const Path log = root / "times";
  LogStore logs(root);
  EXPECT_EQ(logs.AppendLater(log, 1000, 0, 0, "ab").value(), 2);
  EXPECT_EQ(logs.AppendLater(log, 1000, 2, 2, "cd").value(), 4);
  EXPECT_EQ(LogStore(root).AppendLater(log, 1000, 4, 4, "ef").value(), 2);
  EXPECT_EQ(logs.AppendLater(log, 1000, 2, 2, "cd").value(), 4);
  EXPECT_EQ(logs.AppendLater(log, 1000, 4, 4, "ef").value(), 6);
  EXPECT_TRUE(logs.WriteHeld(log).ok());
  EXPECT_EQ(ReadFile(log, 100).value(), "abcdef");
  EXPECT_TRUE(RemoveTree(root).ok());
}

}  // namespace
}  // namespace muster::scheduler
