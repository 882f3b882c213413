#include "trainer/defaults.h"

#include "gtest/gtest.h"
#include "trainer/error.h"

namespace muster::trainer {
namespace {

Options Given(std::vector<std::string> words) {
  words.insert(words.end(), {"--data", "data", "--out", "out"});
  return *ParseOptions(words);
}

constexpr DefaultsContext kManyPhotosOnAGpu = {.training_images = 50'000,
                                               .usual_side = 2000,
                                               .gpu = true,
                                               .has_bfloat16 = true,
                                               .cpus = 8};

TEST(Defaults, ManyPhotosOnAGpuGetAResNetAndEveryCpu) {
  const Options chosen = ChooseDefaults(Given({}), kManyPhotosOnAGpu);
  EXPECT_EQ(chosen.model, "resnet18");
  EXPECT_EQ(chosen.size, 224);
  EXPECT_EQ(chosen.recipe.workers, 8);
  EXPECT_TRUE(chosen.recipe.bfloat16);
}

TEST(Defaults, SmallImagesAreNotBlownUp) {
  const Options chosen = ChooseDefaults(
      Given({}), {.training_images = 50'000, .usual_side = 32, .gpu = true});
  EXPECT_EQ(chosen.model, "small");
  EXPECT_EQ(chosen.size, 32);
  EXPECT_FALSE(chosen.recipe.bfloat16);
}

TEST(Defaults, OneImageMoreThanABatchMakesTwoEvenOnes) {
  EXPECT_EQ(ChooseDefaults(Given({}), {.training_images = 33}).recipe.batch,
            17);
}

TEST(Defaults, WhatTheUserGaveStays) {
  const Options chosen = ChooseDefaults(
      Given({"--model=Small", "--size=100", "--batch=5", "--epochs=2", "--lr=1",
             "--weight-decay=0", "--workers=0", "--precision=float32"}),
      kManyPhotosOnAGpu);
  const Recipe& recipe = chosen.recipe;
  EXPECT_EQ(
      Concat(chosen.model, " ", chosen.size, " ", recipe.batch, " ",
             recipe.epochs, " ", recipe.learning_rate, " ", recipe.weight_decay,
             " ", recipe.workers, " ", recipe.bfloat16),
      "small 100 5 2 1 0 0 0");
}

Recipe OnGpus(int ranks, std::vector<std::string> words = {},
              int64_t resumed_batch = 0) {
  DefaultsContext given = kManyPhotosOnAGpu;
  given.ranks = ranks;
  given.resumed_batch = resumed_batch;
  return ChooseDefaults(Given(std::move(words)), given).recipe;
}

TEST(Defaults, EachGpuKeepsItsBatchAndTheRateFollows) {
  EXPECT_EQ(OnGpus(1).batch, 128);
  EXPECT_DOUBLE_EQ(OnGpus(1).learning_rate, 0.05);
  EXPECT_EQ(OnGpus(8).batch, 8 * 128);
  EXPECT_DOUBLE_EQ(OnGpus(8).learning_rate, 8 * 0.05);
  EXPECT_DOUBLE_EQ(OnGpus(4, {"--optimizer=adamw"}).learning_rate, 2 * 0.002);
  EXPECT_DOUBLE_EQ(OnGpus(4, {"--pretrained"}).learning_rate, 2 * 0.005);
  EXPECT_DOUBLE_EQ(OnGpus(8, {"--lr=0.1"}).learning_rate, 0.1);
  EXPECT_DOUBLE_EQ(OnGpus(8, {"--batch=64"}).learning_rate, 0.05);
}

TEST(Defaults, BatchLeavesAnEpochSixteenSteps) {
  EXPECT_EQ(OnGpus(1000).batch, 24 * 128);
}

TEST(Defaults, RanksOnCpusShareOneBatch) {
  EXPECT_EQ(ChooseDefaults(Given({}), {.training_images = 50'000, .ranks = 8})
                .recipe.batch,
            64);
}

TEST(Defaults, ResumedRunKeepsItsBatchAndRateOnAnyNumberOfGpus) {
  for (const int before : {1, 4, 1000}) {
    for (const int now : {1, 2, 8}) {
      const Recipe resumed = OnGpus(now, {}, OnGpus(before).batch);
      EXPECT_EQ(resumed.batch, OnGpus(before).batch);
      EXPECT_EQ(resumed.learning_rate, OnGpus(before).learning_rate);
    }
  }
}

TEST(Options, TimesAndSizesReadAsMustersDo) {
  EXPECT_EQ(Given({"--budget", "2H30m"}).recipe.budget->count(), 9000);
  EXPECT_EQ(Given({"--cache", "1.5GiB"}).cache_bytes, 3 << 29);
  for (const char* bad : {"", "m", "10", "0s", "-1s", "1.2.3s", "5 minutes"})
    EXPECT_THROW(Given({"--budget", bad}), InputError) << bad;
}

}  // namespace
}  // namespace muster::trainer
