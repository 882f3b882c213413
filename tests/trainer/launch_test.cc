#include "trainer/launch.h"

#include <map>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "trainer/error.h"

namespace muster::trainer {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Launch LaunchWith(std::map<std::string, std::string> variables) {
  return Launch::From([&](const char* name) { return variables[name]; });
}

TEST(Launch, RealGpusAreNeverSilentlyLeftUnused) {
  for (const char* variable : {"MUSTER_GPUS", "CUDA_VISIBLE_DEVICES"}) {
    const Launch launch = LaunchWith({{variable, "0"}});
    EXPECT_THAT([&] { ShouldUseCuda(launch, "auto", false, 0); },
                ThrowsMessage<std::runtime_error>(HasSubstr("CPU-only build")));
    EXPECT_THAT(
        [&] { ShouldUseCuda(launch, "auto", true, 0); },
        ThrowsMessage<std::runtime_error>(HasSubstr("CUDA finds none")));
    EXPECT_TRUE(ShouldUseCuda(launch, "auto", true, 1));
    EXPECT_FALSE(ShouldUseCuda(launch, "cpu", true, 1));
  }
}

TEST(Launch, FakeGpusMeanTheCpuEvenBesideRealOnes) {
  EXPECT_FALSE(ShouldUseCuda(
      LaunchWith({{"MUSTER_FAKE_GPUS", "1"}, {"CUDA_VISIBLE_DEVICES", "0"}}),
      "auto", true, 1));
}

TEST(Launch, TwoRanksAreNotPutOnOneGpu) {
  EXPECT_THROW(
      ShouldUseCuda({.world_size = 2, .local_world_size = 2}, "auto", true, 1),
      InputError);
}

TEST(Launch, VariablesThatContradictEachOtherAreNamed) {
  EXPECT_THAT([] { LaunchWith({{"WORLD_SIZE", "2"}, {"RANK", "2"}}); },
              ThrowsMessage<InputError>(HasSubstr("RANK")));
  EXPECT_THAT([] { LaunchWith({{"WORLD_SIZE", "2"}, {"RANK", "1"}}); },
              ThrowsMessage<InputError>(HasSubstr("MASTER_ADDR")));
  EXPECT_THAT([] { LaunchWith({{"MUSTER_NUM_NODES", "2"}}); },
              ThrowsMessage<InputError>(HasSubstr("--ddp")));
}

}  // namespace
}  // namespace muster::trainer
