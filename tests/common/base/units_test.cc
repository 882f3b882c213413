#include "common/base/units.h"

#include "gtest/gtest.h"

namespace muster {
namespace {

TEST(Units, DurationsAreReadInAnyLetterCase) {
  EXPECT_EQ(ParseDuration("90s").value(), absl::Seconds(90));
  EXPECT_EQ(ParseDuration("15M").value(), absl::Minutes(15));
  EXPECT_EQ(ParseDuration("2h 30m").value(), absl::Minutes(150));
  EXPECT_EQ(ParseDuration("1d12h").value(), absl::Hours(36));
  EXPECT_EQ(ParseDuration("0").value(), absl::ZeroDuration());
}

TEST(Units, ADurationWithoutAUnitIsRefusedRatherThanGuessed) {
  for (const char* text :
       {"", "90", "-5s", "1d-1h", "inf", "soon", "1,5h", "999999d"})
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
}

TEST(Units, SizesAreReadInAnySpelling) {
  for (const char* text :
       {"16G", "16g", "16GiB", "16gb", "16Gi", "16 GB", "16384M"})
    EXPECT_EQ(ParseSize(text).value(), 16 * kGiB) << text;
  EXPECT_EQ(ParseSize("1.5K").value(), 1536);
}

TEST(Units, ASizeWithoutAUnitIsRefusedRatherThanGuessed) {
  for (const char* text :
       {"", "16", "G", "-1G", "1,5G", "16GX", "1e3M", "99999999P"})
    EXPECT_FALSE(ParseSize(text).ok()) << text;
}

TEST(Units, QuantitiesAreRoundedForReading) {
  EXPECT_EQ(RoundedDuration(absl::Milliseconds(340)), "340ms");
  EXPECT_EQ(RoundedDuration(absl::Seconds(9005)), "2h30m");
  EXPECT_EQ(FormatSize(kGiB * 3 / 2), "1.5 GiB");
  EXPECT_EQ(FormatCpus(500), "0.5 CPUs");
}

}  // namespace
}  // namespace muster
