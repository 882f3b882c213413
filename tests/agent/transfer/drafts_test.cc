// What a node keeps of a download, and what it lets other nodes read.
#include "agent/transfer/drafts.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/offers.h"
#include "common/base/file.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support.h"

namespace muster::agent {
namespace {

using absl::StatusCode;

class DraftsTest : public testing::Test {
 protected:
  static Drafts::Blob BlobOf(const std::string& bytes) {
    const HashedBlob blob = HashBytes(bytes);
    return {blob.digest, blob.size_bytes, blob.chunks};
  }

  static absl::Status Write(Drafts& drafts, const Drafts::Piece& piece,
                            std::string_view bytes) {
    return drafts.Write(piece, bytes.substr(piece.offset, piece.size_bytes));
  }

  // Returns the offsets of the pieces that were not on the disk.
  std::vector<int64_t> Fetch(const std::string& bytes) {
    Drafts drafts(store_, {BlobOf(bytes)});
    std::vector<int64_t> fetched;
    std::string buffer;
    for (const Drafts::Batch& batch : drafts.Plan(1)) {
      if (drafts.TakeFromDisk(batch[0], buffer).value()) continue;
      fetched.push_back(batch[0].offset);
      EXPECT_TRUE(Write(drafts, batch[0], bytes).ok());
    }
    EXPECT_TRUE(drafts.Commit().ok());
    EXPECT_TRUE(store_.ReadWhole(DigestOf(bytes), kGiB).value_or("") == bytes);
    return fetched;
  }

  BlobStore Open() const {
    return BlobStore::Open(folder_ / "blobs", Durability::kSurvivesProcess)
        .value();
  }

  const TempFolder folder_;
  const BlobStore store_ = Open();
  const std::string large_ =
      std::string(kChunkBytes, 'a') + std::string(kChunkBytes, 'b') + "end";
};

TEST_F(DraftsTest, ABlobAppearsOnlyWholeAndCommitted) {
  Drafts drafts(store_, {BlobOf("small"), BlobOf(large_)});
  ASSERT_OK(drafts.Write({0, 0, 5}, "small"));
  ASSERT_OK(Write(drafts, {1, 2 * kChunkBytes, 3}, large_));
  EXPECT_FALSE(store_.Contains(DigestOf("small")));
  ASSERT_OK(drafts.Commit());
  drafts.Close(/*keeps_parts=*/false);
  EXPECT_EQ(store_.ReadWhole(DigestOf("small"), kKiB).value(), "small");
  EXPECT_FALSE(store_.Contains(DigestOf(large_)));
  EXPECT_THAT(NamesIn(folder_ / "blobs/incoming"), testing::IsEmpty());
}

TEST_F(DraftsTest, ALargeBlobCarriesOnAfterAKill) {
  Drafts killed(store_, {BlobOf(large_)});
  ASSERT_OK(Write(killed, {0, kChunkBytes, kChunkBytes}, large_));
  Open();
  EXPECT_THAT(Fetch(large_), testing::ElementsAre(0, 2 * kChunkBytes));
}

TEST_F(DraftsTest, ANewVersionTakesTheIntactChunksOfTheOld) {
  Fetch(large_);
  std::string changed = large_;
  changed[kChunkBytes] = 'x';
  EXPECT_THAT(Fetch(changed), testing::ElementsAre(kChunkBytes));

  store_.RemoveAllBut(
      [&](const std::string& digest) { return digest == DigestOf(large_); });
  ASSERT_OK(RemoveTree(store_.PathOf(DigestOf(large_))));
  WriteFile(store_.PathOf(DigestOf(large_)), "x" + large_.substr(1));
  EXPECT_THAT(Fetch(changed), testing::ElementsAre(0, kChunkBytes));
}

TEST_F(DraftsTest, ChunksThatMakeUpAnotherBlobAreRefused) {
  Drafts::Blob blob = BlobOf(large_);
  blob.digest = DigestOf("another");
  blob.is_unchecked = true;
  Drafts drafts(store_, {blob});
  absl::Status status;
  for (const Drafts::Batch& batch : drafts.Plan(1))
    status.Update(Write(drafts, batch[0], large_));
  EXPECT_THAT(status, FailsWith(StatusCode::kDataLoss, blob.digest));
  ASSERT_OK(drafts.Commit());
  EXPECT_FALSE(store_.Contains(blob.digest));
}

TEST_F(DraftsTest, ADamagedBlobIsNamedAndRemovedInsteadOfRead) {
  WriteFile(store_.PathOf(DigestOf("good")), "evil");
  EXPECT_THAT(store_.ReadWhole(DigestOf("good"), 100).status(),
              FailsWith(StatusCode::kDataLoss, DigestOf("good")));
  EXPECT_FALSE(store_.Contains(DigestOf("good")));
}

TEST_F(DraftsTest, APeerReadsWhatHasComeOfTheFolderAndNothingElse) {
  Fetch("of another folder");
  muster::v1::Manifest manifest;
  manifest.add_entries()->set_kind(muster::v1::FILE_KIND_REGULAR);
  manifest.mutable_entries(0)->set_digest(DigestOf(large_));
  const auto drafts =
      std::make_shared<Drafts>(store_, std::vector{BlobOf(large_)});
  Offer offer(manifest, store_, std::nullopt, drafts);
  v1::FetchRangesResponse response;
  const auto read = [&](const std::string& bytes, int64_t offset,
                        int64_t size_bytes) {
    v1::FetchRangesRequest request;
    v1::BlobRange& range = *request.add_ranges();
    range.set_digest(DigestOf(bytes));
    range.set_offset(offset);
    range.set_size_bytes(size_bytes);
    return offer.Read(request, response);
  };
  ASSERT_OK(Write(*drafts, {0, 2 * kChunkBytes, 3}, large_));
  ASSERT_OK(read(large_, 2 * kChunkBytes, 3));
  EXPECT_EQ(response.data(), "end");
  EXPECT_FALSE(drafts->AwaitPiece(DigestOf(large_), 0, absl::ZeroDuration()));
  EXPECT_EQ(read("of another folder", 0, 2).code(),
            StatusCode::kPermissionDenied);
  EXPECT_EQ(read(large_, 0, kChunkBytes + 1).code(),
            StatusCode::kInvalidArgument);
  EXPECT_EQ(read(large_, INT64_MAX, 1).code(), StatusCode::kNotFound);
}

}  // namespace
}  // namespace muster::agent
