#include "common/base/capped_log.h"

#include <random>

#include "tests/support.h"

namespace muster {
namespace {

constexpr int64_t kLimit = 4096;

// The log as far as it is kept, with '?' for each dropped byte.
std::string ReadAll(const Path& path) {
  std::string all;
  while (true) {
    const LogPiece piece = ReadCappedLog(path, std::ssize(all), 300).value();
    if (piece.bytes.empty()) return all;
    all.resize(piece.offset, '?');
    all += piece.bytes;
  }
}

TEST(CappedLog, AResendChangesNothing) {
  const TempFolder folder;
  ASSERT_OK(CappedLogWriter(folder / "log", kLimit).WriteAt(0, "hello wo"));
  ASSERT_OK(CappedLogWriter(folder / "log", kLimit).WriteAt(0, "hello"));
  ASSERT_OK(CappedLogWriter(folder / "log", kLimit).WriteAt(6, "world"));
  EXPECT_EQ(ReadAll(folder / "log"), "hello world");
}

TEST(CappedLog, ACopyThatFallsBehindStillHasTheStartAndTheEnd) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const TempFolder folder;
    CappedLogWriter source(folder / "source", kLimit);
    std::string written;
    int64_t shipped = 0;
    const auto ship = [&] {
      const LogPiece piece =
          ReadCappedLog(folder / "source", shipped, 200).value();
      CHECK_OK(CappedLogWriter(folder / "copy", kLimit)
                   .WriteAt(piece.offset, piece.bytes));
      shipped = piece.offset + std::ssize(piece.bytes);
    };
    while (written.size() < 5 * kLimit) {
      std::string bytes(1 + (random() % 500), ' ');
      for (char& byte : bytes) byte = static_cast<char>('a' + (random() % 26));
      ASSERT_OK(source.WriteAt(source.end(), bytes));
      written += bytes;
      if (random() % 2 == 0) ship();
    }
    while (shipped < std::ssize(written)) ship();

    const std::string kept = ReadAll(folder / "copy");
    ASSERT_EQ(kept.size(), written.size());
    EXPECT_EQ(kept.substr(0, LogHeadBytes(kLimit)),
              written.substr(0, LogHeadBytes(kLimit)));
    EXPECT_TRUE(written.ends_with(kept.substr(kept.size() - (kLimit / 6))));
    EXPECT_LE(std::ssize(kept) - std::ranges::count(kept, '?'), kLimit);
  }
}

}  // namespace
}  // namespace muster
