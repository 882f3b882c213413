#include "trainer/images/photo_store.h"

#include <array>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::trainer {
namespace {

constexpr PhotoStore::Shape kShape = {.photos = 10, .photo_bytes = 3};
constexpr std::array<uint8_t, 3> kPixels = {1, 2, 3};

class PhotoStoreTest : public testing::TestWithParam<bool> {
 protected:
  static std::unique_ptr<PhotoStore> Create(int64_t most_bytes) {
    return PhotoStore::Create(kShape, GetParam() ? kShape.bytes() : 0,
                              most_bytes);
  }
};

TEST_P(PhotoStoreTest, WhatOneKeepsAnotherFindsAlsoOnceTheFirstIsGone) {
  std::unique_ptr<PhotoStore> first = Create(INT64_MAX);
  const std::unique_ptr<PhotoStore> second = PhotoStore::Open(first->Address());
  ASSERT_NE(second, nullptr);
  EXPECT_EQ(second->is_in_memory(), GetParam());
  EXPECT_FALSE(second->Find(9));

  first->Keep(9, {kPixels.data(), 1.5});
  first.reset();

  const PhotoStore::Photo found = second->Find(9).value_or(PhotoStore::Photo());
  ASSERT_EQ(found.aspect, 1.5);
  EXPECT_THAT(std::span(found.pixels, 3), testing::ElementsAreArray(kPixels));
  EXPECT_FALSE(second->Find(8));
}

TEST_P(PhotoStoreTest, KeepsOnlyWhatThereIsRoomFor) {
  for (const int64_t room : {0, 4}) {
    const auto store = Create(PhotoStore::Shape{room, 3}.bytes() + 1);
    for (int64_t index = 0; index < kShape.photos; ++index) {
      store->Keep(index, {kPixels.data()});
      EXPECT_EQ(store->Find(index).has_value(), index < room);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(InMemoryOrNot, PhotoStoreTest, testing::Bool());

TEST(PhotoStore, OpensNoOtherFileAtThatPath) {
  std::unique_ptr<PhotoStore> store = PhotoStore::Create(kShape, 1000, 1000);
  const std::string address = store->Address();
  store.reset();
  store = PhotoStore::Create(kShape, 1000, 1000);
  EXPECT_EQ(PhotoStore::Open(address), nullptr);
}

}  // namespace
}  // namespace muster::trainer
