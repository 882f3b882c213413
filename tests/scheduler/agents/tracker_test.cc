#include "scheduler/agents/tracker.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> SourcesOf(Tracker& tracker, const std::string& node) {
  const wire::FindPeersResponse found = tracker.FindPeers(node, "folder");
  std::vector<std::string> names;
  for (const auto& source : found.sources()) names.push_back(source.node());
  return names;
}

TEST(Tracker, NodesFormAChainInWhichNoTwoWaitForEachOther) {
  Tracker tracker;
  for (int i = 1; i <= 4; ++i) {
    wire::Hello hello;
    hello.set_node(absl::StrCat("node-", i));
    if (i != 3) hello.mutable_peer()->set_port(i);
    tracker.Connect(static_cast<StreamId>(i), hello);
  }
  EXPECT_THAT(SourcesOf(tracker, "node-2"), IsEmpty());
  EXPECT_THAT(SourcesOf(tracker, "node-1"), ElementsAre("node-2"));
  EXPECT_THAT(SourcesOf(tracker, "node-3"), ElementsAre("node-1", "node-2"));
  EXPECT_THAT(SourcesOf(tracker, "node-4"), ElementsAre("node-1", "node-2"));
  EXPECT_THAT(SourcesOf(tracker, "node-2"), IsEmpty());
  tracker.Disconnect(static_cast<StreamId>(1));
  EXPECT_THAT(SourcesOf(tracker, "node-4"), ElementsAre("node-2"));
}

}  // namespace
}  // namespace muster::scheduler
