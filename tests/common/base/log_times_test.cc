#include "common/base/log_times.h"

#include "common/base/process.h"
#include "tests/support.h"

namespace muster {
namespace {

TEST(LogTimes, EachByteHasItsSecondOrNoneWhereTheRecordsWereDropped) {
  const Path folder = Path(testing::TempDir()) / RandomHex(8);
  ASSERT_OK(MakeDirectories(folder));
  const Path log = folder / "rank-0";
  EXPECT_FALSE(SecondOf(log, 0).time);

  // This limit cuts records in two at the ends of its files.
  LogTimesWriter writer(log, 1500);
  for (int64_t second = 1; second <= 500; ++second) {
    writer.Note((second - 1) * 10, absl::FromUnixSeconds(second));
    writer.Note((second * 10) - 5, absl::FromUnixSeconds(second));
  }
  for (int64_t offset = 0; offset < 5000; offset += 7) {
    const LogSecond found = SecondOf(log, offset);
    EXPECT_GT(found.end, offset);
    if (!found.time && offset >= 690 && offset <= 4850) continue;
    ASSERT_TRUE(found.time) << offset;
    EXPECT_EQ(absl::ToUnixSeconds(*found.time), (offset / 10) + 1);
  }
  ASSERT_OK(RemoveTree(folder));
}

}  // namespace
}  // namespace muster
