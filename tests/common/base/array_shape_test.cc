#include "common/base/array_shape.h"

#include "tests/support.h"

namespace muster {
namespace {

TEST(ArrayShapes, RangesStepsAndALimitAreRead) {
  const ArrayShape shape = ArrayShape::Parse("1, 3,10-15:2%4").value();
  EXPECT_EQ(shape.ToString(), "1,3,10-14:2%4");
  EXPECT_EQ(shape.size(), 5);
  EXPECT_EQ(shape.limit(), 4);
  EXPECT_EQ(shape.IndexAt(4), 14);
  EXPECT_EQ(ArrayShape::Parse("0-99999")->size(), kMaxArraySize);
}

TEST(ArrayShapes, NonsenseIsRefusedWithItsCause) {
  for (const auto& [text, words] : {std::pair("", "written like"),
                                    {"0-100000", "more than 100000"},
                                    {"5-1", "backwards"},
                                    {"1,1", "each once"},
                                    {"0-9%0", "written like"},
                                    {"0-9:0", "written like"},
                                    {"-1", "written like"}})
    EXPECT_THAT(ArrayShape::Parse(text).status(),
                FailsWith(absl::StatusCode::kInvalidArgument, words))
        << text;
}

}  // namespace

}  // namespace muster
