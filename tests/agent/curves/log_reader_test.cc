#include "agent/curves/log_reader.h"

#include <sys/mman.h>

#include <cmath>
#include <string>

#include "common/base/file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "muster/tensorboard/v1/event.pb.h"
#include "tests/support/event_records.h"

namespace muster::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::SizeIs;

std::string LossAt(int64_t step, size_t padding = 0) {
  tensorboard::v1::Event event;
  event.set_step(step);
  tensorboard::v1::Value& value = *event.mutable_summary()->add_values();
  value.set_tag("loss");
  value.set_simple_value(1);
  event.mutable_summary()->add_values()->mutable_tensor()->set_content(
      std::string(padding, 'x'));
  return AsEventRecord(event.SerializeAsString());
}

// Lets the file grow by `piece` bytes at a time.
LoggedValues Follow(LogReader& reader, std::string_view content, size_t piece) {
  const UniqueFd file(memfd_create("log", MFD_CLOEXEC));
  LoggedValues values;
  for (size_t at = 0; at < content.size(); at += piece) {
    EXPECT_TRUE(WriteAll(file.get(), content.substr(at, piece), "log").ok());
    while (reader.ReadSome(file.get(), values)) {
    }
  }
  return values;
}

TEST(TensorBoardReader, ReadsTheSameWhereverTheFileIsCut) {
  const std::string content = LossAt(1) + LossAt(2) + LossAt(3);
  for (size_t piece = 1; piece <= content.size(); ++piece)
    EXPECT_THAT(
        Follow(*MakeTensorBoardReader(), content, piece).series["loss"].steps,
        ElementsAre(1, 2, 3));
}

TEST(TensorBoardReader, PassesOverLargeRecordsAndStopsAtADamagedOne) {
  std::string damaged = LossAt(4);
  damaged[14] ^= 1;
  const std::string content =
      LossAt(1) + LossAt(2, 3 * kMiB) + LossAt(3) + damaged + LossAt(5);
  EXPECT_THAT(
      Follow(*MakeTensorBoardReader(), content, 100'000).series["loss"].steps,
      ElementsAre(1, 3));
}

TEST(CsvLogReader, ReadsTheSameWhereverTheFileIsCut) {
  const std::string content =
      "\xef\xbb\xbf\"a,b\",step\r\n12.5,10\r\n\r\n,11\r\n-inf,12\r\n";
  for (size_t piece = 1; piece <= content.size(); ++piece) {
    LoggedValues values = Follow(*MakeCsvLogReader(), content, piece);
    EXPECT_THAT(values.series["a,b"].steps, ElementsAre(10, 12));
    EXPECT_THAT(values.series["a,b"].values, ElementsAre(12.5, -INFINITY));
  }
}

TEST(HparamsReader, FlattensValuesAndBoundsAliases) {
  EXPECT_THAT(Follow(*MakeHparamsReader(),
                     "a: {b: 1.5, c: '2'}\nd: [1, x]\ne: true\n", 99)
                  .params,
              ElementsAre(Pair("a.b", "1.5"), Pair("a.c", "\"2\""),
                          Pair("d", "[1,\"x\"]"), Pair("e", "true")));
  EXPECT_THAT(Follow(*MakeHparamsReader(),
                     "&a {v: 1, a: *a, b: *a, c: *a, d: *a, e: *a}\n", 99)
                  .params,
              SizeIs(testing::Le(2560)));
}

}  // namespace
}  // namespace muster::agent
