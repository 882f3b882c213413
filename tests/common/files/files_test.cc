// Manifests, chunks and the writing of trees: nothing unsafe or half-written
// gets in.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "common/base/file.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/files/hash_cache.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"
#include "common/files/pieces.h"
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

TEST(Chunks, AFileHasTheChunksOfItsBytes) {
  const TempFolder folder;
  for (const int64_t size :
       {int64_t{0}, kChunkBytes, kChunkBytes + 1, 2 * kChunkBytes}) {
    const std::string bytes(size, 'a');
    WriteFile(folder / "file", bytes);
    const HashedBlob blob =
        HashFile(folder / "file", INT64_MAX, [](int64_t) {}).value();
    EXPECT_EQ(blob.digest, DigestOf(bytes));
    ASSERT_EQ(blob.chunks.size(), size > kChunkBytes ? 2 : 0);
    EXPECT_EQ(blob.chunks.bytes(), HashBytes(bytes).chunks.bytes());
    if (blob.chunks.empty()) continue;
    EXPECT_EQ(blob.chunks[1], DigestOf(bytes.substr(kChunkBytes)));
  }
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
