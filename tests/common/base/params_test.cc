#include "common/base/params.h"

#include "gtest/gtest.h"

namespace muster {
namespace {

TEST(Params, FillOnlyTheirOwnNamesAndOnlyOnce) {
  const Params params = {{"lr", "0.1"}, {"a", "{lr}"}};
  EXPECT_EQ(FillParams("--lr={lr},{lr}", params), "--lr=0.1,0.1");
  EXPECT_EQ(FillParams("{a}", params), "{lr}");
  EXPECT_EQ(FillParams(R"({"x": {lr}} ${lr} {other} {} } {)", params),
            R"({"x": 0.1} ${lr} {other} {} } {)");
}

}  // namespace

}  // namespace muster
