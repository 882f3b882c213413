// Manifests, blobs and the writing of trees: nothing unsafe or half-written
// gets in.

#include <initializer_list>

#include "absl/time/clock.h"
#include "common/files/blob_store.h"
#include "common/files/blob_writer.h"
#include "common/files/hash_cache.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"
#include "tests/support.h"

namespace muster {
namespace {

using absl::StatusCode;

v1::FileEntry File(const std::string& path) {
  v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(v1::FILE_KIND_REGULAR);
  entry.set_mode(0644);
  entry.set_digest(DigestOf(""));
  return entry;
}

v1::FileEntry Link(const std::string& path, const std::string& target) {
  v1::FileEntry entry = File(path);
  entry.set_kind(v1::FILE_KIND_LINK);
  entry.set_link_target(target);
  return entry;
}

absl::Status Check(std::initializer_list<v1::FileEntry> entries) {
  v1::Manifest manifest;
  manifest.set_format_version(kManifestFormatVersion);
  manifest.mutable_entries()->Assign(entries.begin(), entries.end());
  return ParseManifest(manifest.SerializeAsString()).status();
}

v1::BlobChunk Chunk(const std::string& whole, const std::string& part,
                    bool last) {
  v1::BlobChunk chunk;
  chunk.set_digest(DigestOf(whole));
  chunk.set_data(part);
  chunk.set_last(last);
  return chunk;
}

TEST(Digest, IsSha256) {
  EXPECT_EQ(DigestOf("abc"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Manifest, PathsStayInsideTheirFolder) {
  ASSERT_OK(Check({File("..a"), Link("b", "/etc"), File("c/d")}));
  for (const char* path :
       {"../x", "/x", "a/../../x", "a//b", "./a", "a/", ""}) {
    EXPECT_THAT(Check({File(path)}),
                FailsWith(StatusCode::kInvalidArgument, "must be relative"))
        << path;
  }
}

TEST(Manifest, NoPathLeadsThroughALinkEvenWithOthersBetween) {
  EXPECT_THAT(Check({Link("a", "/etc"), File("a.txt"), File("a/passwd")}),
              FailsWith(StatusCode::kInvalidArgument, "through a link"));
  EXPECT_THAT(Check({Link("a", "/etc/passwd"), File("a")}),
              FailsWith(StatusCode::kInvalidArgument, "repeated"));
}

TEST(TreeWriter, FollowsNoLinkThatWasThereBefore) {
  const TempFolder folder;
  WriteFile(folder / "outside/file", "untouched");
  TreeWriter writer = TreeWriter::Open(folder / "inside").value();
  ASSERT_OK(writer.Create(Link("folder", folder / "outside")).status());
  ASSERT_OK(writer.Create(Link("file", folder / "outside/file")).status());

  EXPECT_THAT(writer.Create(File("folder/file")).status(),
              FailsWith(StatusCode::kFailedPrecondition, "is a link"));
  ASSERT_OK(WriteAll(writer.Create(File("file")).value().get(), "new", "file"));
  EXPECT_EQ(ReadFile(folder / "inside/file", 100).value(), "new");
  EXPECT_EQ(ReadFile(folder / "outside/file", 100).value(), "untouched");
}

TEST(BlobStore, ABlobAppearsOnlyWholeAndVerified) {
  const TempFolder folder;
  const BlobStore store = BlobStore::Open(folder / "blobs").value();
  EXPECT_THAT(BlobWriter(store).Add(Chunk("hello", "jello", true)),
              FailsWith(StatusCode::kDataLoss, "does not match"));

  BlobWriter writer(store);
  ASSERT_OK(writer.Add(Chunk("hello", "hel", false)));
  EXPECT_THAT(writer.Finish(),
              FailsWith(StatusCode::kInvalidArgument, "no last chunk"));
  ASSERT_OK(writer.Add(Chunk("hello", "lo", true)));
  EXPECT_FALSE(store.Contains(DigestOf("hello")));
  ASSERT_OK(writer.Commit());
  EXPECT_EQ(ReadFile(store.PathOf(DigestOf("hello")), 100).value(), "hello");
  EXPECT_THAT(ListDirectory(folder / "blobs/incoming").value(),
              testing::IsEmpty());
}

TEST(BlobStore, ALargeBlobCarriesOnFromWhereItsWriterLeft) {
  const TempFolder folder;
  const std::string start(kChunkBytes, 'a');
  const std::string digest = DigestOf(start + "end");
  {
    const BlobStore store = BlobStore::Open(folder / "blobs").value();
    BlobWriter writer(store, /*resumable=*/true);
    ASSERT_OK(writer.Add(Chunk(start + "end", start, false)));
    EXPECT_EQ(BlobWriter::ResumeOffset(store, digest), 0);  // It is in use.
  }
  const BlobStore store = BlobStore::Open(folder / "blobs").value();
  ASSERT_EQ(BlobWriter::ResumeOffset(store, digest), kChunkBytes);
  v1::BlobChunk rest = Chunk(start + "end", "end", true);
  rest.set_offset(kChunkBytes + 1);
  EXPECT_EQ(BlobWriter(store, true).Add(rest).code(), StatusCode::kUnavailable);
  rest.set_offset(kChunkBytes);
  BlobWriter writer(store, true);
  ASSERT_OK(writer.Add(rest));
  ASSERT_OK(writer.Finish());
  EXPECT_EQ(store.ReadWhole(digest, 2 * kChunkBytes).value(), start + "end");
}

TEST(BlobStore, OpeningKeepsTheWholeDraftsOfAKilledWriter) {
  const TempFolder folder;
  WriteFile(folder / ("blobs/incoming/" + DigestOf("whole") + ".1"), "whole");
  WriteFile(folder / ("blobs/incoming/" + DigestOf("cut") + ".2"), "cu");
  const BlobStore store = BlobStore::Open(folder / "blobs").value();
  EXPECT_TRUE(store.Contains(DigestOf("whole")));
  EXPECT_FALSE(store.Contains(DigestOf("cut")));
  EXPECT_THAT(NamesIn(store.drafts()), testing::IsEmpty());
}

TEST(BlobStore, ADamagedBlobIsNamedAndRemovedInsteadOfRead) {
  const TempFolder folder;
  const BlobStore store = BlobStore::Open(folder / "blobs").value();
  WriteFile(store.PathOf(DigestOf("good")), "evil");
  EXPECT_THAT(store.ReadWhole(DigestOf("good"), 100).status(),
              FailsWith(StatusCode::kDataLoss, DigestOf("good")));
  EXPECT_FALSE(store.Contains(DigestOf("good")));
}

TEST(HashCache, KnowsAFileOnlyWhileAllItsTimesAreAsTheyWere) {
  const TempFolder folder;
  const int64_t now_ns = absl::ToUnixNanos(absl::Now());
  const LocalFile old = {.mode = S_IFREG,
                         .size_bytes = kGiB,
                         .modified_ns = 5,
                         .changed_ns = 7,
                         .inode = 1};
  const LocalFile unsettled = {.mode = S_IFREG,
                               .size_bytes = kGiB,
                               .changed_ns = now_ns + 60'000'000'001,
                               .inode = 2};
  HashCache(folder / "hashes", "/data")
      .Replace(std::vector{old, unsettled},
               std::vector{DigestOf("a"), DigestOf("b")});

  const HashCache cache(folder / "hashes", "/data");
  EXPECT_EQ(cache.Find(old), DigestOf("a"));
  EXPECT_EQ(cache.Find(unsettled), "");
  LocalFile rewritten = old;
  ++rewritten.changed_ns;
  EXPECT_EQ(cache.Find(rewritten), "");
}

}  // namespace
}  // namespace muster
