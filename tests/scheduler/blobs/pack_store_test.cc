#include "scheduler/blobs/pack_store.h"

#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "common/base/units.h"
#include "common/files/chunks.h"
#include "gtest/gtest.h"
#include "scheduler/blobs/pack_writer.h"
#include "tests/scheduler/store/test_database.h"

namespace muster::scheduler {
namespace {

class PackStoreTest : public OnEitherDatabase {
 protected:
  std::unique_ptr<PackStore> Load() {
    return PackStore::Load(PackTable(database_->Connect().value()),
                           OpenFolderStore(folder_ / "packs").value(),
                           [] { return absl::OkStatus(); })
        .value();
  }

  int64_t StoredBytes() {
    return TreeBytes(folder_ / "packs") -
           SizeOrZero(folder_ / "packs" / kPacksMarker);
  }
};

// By their digests.
using Blobs = std::map<std::string, std::string>;

void AddSome(PackStore& store, std::mt19937& random, Blobs& blobs) {
  PackWriter writer(store);
  for (int i = 0; i < 8; ++i) {
    // From few contents, so that some are there already, or were.
    const std::string bytes(random() % 40 * 100, 'a');
    blobs[writer.AddBytes(bytes).value().digest] = bytes;
  }
  ASSERT_OK(writer.Commit());
}

TEST_P(PackStoreTest, ACollectionLeavesJustWhatIsUsedOrArrivesMeanwhile) {
  std::mt19937 random(1);
  std::unique_ptr<PackStore> store = Load();
  Blobs live;
  for (int round = 0; round < 30; ++round) {
    AddSome(*store, random, live);
    std::erase_if(live, [&](const auto&) { return random() % 3 == 0; });
    store->index().BeginCollection();
    DigestSet used;
    for (const auto& [digest, bytes] : live) used.Add(digest);
    AddSome(*store, random, live);
    store->index().Sweep(used, {}, absl::InfiniteFuture(), /*dry_run=*/false);
    ASSERT_OK(store->TidyAll().status());
    if (random() % 2 == 0) store = Load();

    int64_t live_bytes = 0;
    for (const auto& [digest, bytes] : live) {
      ASSERT_EQ(store->ReadWhole(digest, kMiB).value_or("?"), bytes) << round;
      live_bytes += std::ssize(bytes);
    }
    ASSERT_EQ(StoredBytes(), live_bytes) << round;
  }
}

TEST_P(PackStoreTest, VersionsShareChunksThatOutliveTheFirst) {
  const std::unique_ptr<PackStore> store = Load();
  const std::string start(kChunkBytes, 'a');
  PackWriter writer(*store);
  const std::string first = writer.AddBytes(start + "one").value().digest;
  const std::string second = writer.AddBytes(start + "other").value().digest;
  ASSERT_OK(writer.Commit());
  EXPECT_EQ(StoredBytes(), kChunkBytes + 8);

  store->index().BeginCollection();
  DigestSet used;
  used.Add(second);
  store->index().Sweep(used, {}, absl::InfiniteFuture(), /*dry_run=*/false);
  ASSERT_OK(store->TidyAll().status());
  EXPECT_EQ(StoredBytes(), kChunkBytes + 5);
  EXPECT_FALSE(Load()->Contains(first));
  EXPECT_TRUE(Load()->ReadWhole(second, kGiB).value_or("") == start + "other");
}

INSTANTIATE_TEST_SUITE_P(, PackStoreTest, BothDatabases(), NameOfDatabase);

}  // namespace
}  // namespace muster::scheduler
