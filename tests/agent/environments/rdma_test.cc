#include "agent/environments/rdma.h"

#include "tests/support.h"

namespace muster::agent {
namespace {

TEST(Rdma, ImageLacksLibrariesOnlyOnANodeWithDevices) {
  const TempFolder roots;
  WriteFile(roots / "node/dev/infiniband/uverbs0", "");
  WriteFile(roots / "equipped/usr/lib64/libibverbs.so.1", "");

  EXPECT_TRUE(LacksRdmaLibraries(roots / "node", roots / "bare"));
  EXPECT_FALSE(LacksRdmaLibraries(roots / "node", roots / "equipped"));
  EXPECT_FALSE(LacksRdmaLibraries(roots / "bare", roots / "bare"));
}

TEST(Rdma, FindsVerbsWithItsDriversAndNothingElse) {
  const TempFolder roots;
  const Path folder = roots / "node/usr/lib/x86_64-linux-gnu";
  for (const char* name : {"libibverbs.so.1", "libnl-3.so.200", "libc.so.6",
                           "libibverbs/libmlx5-rdmav34.so"})
    WriteFile(folder / name, "");

  EXPECT_THAT(FindRdmaLibraries(roots / "node"),
              testing::UnorderedElementsAre(
                  folder / "libibverbs.so.1", folder / "libnl-3.so.200",
                  folder / "libibverbs/libmlx5-rdmav34.so"));
  EXPECT_THAT(FindRdmaLibraries(roots / "bare"), testing::IsEmpty());
}

}  // namespace
}  // namespace muster::agent
