#include "trainer/collectives/mesh.h"

#include <algorithm>
#include <future>
#include <map>
#include <random>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::trainer {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Runs `body` on a thread for each rank. `nodes` has a letter for each: its
// node.
void RunRanks(const std::string& nodes,
              const std::function<void(int rank, Mesh&)>& body) {
  const int size = static_cast<int>(nodes.size());
  std::map<std::string, std::promise<std::string>> notices;
  std::map<std::string, std::shared_future<std::string>> readers;
  for (int rank = 0; rank < size; ++rank)
    readers["mesh/" + std::to_string(rank)] =
        notices["mesh/" + std::to_string(rank)].get_future();
  const RendezvousStore board = {
      .set =
          [&](const std::string& key, const std::string& value) {
            notices.at(key).set_value(value);
          },
      .get = [&](const std::string& key) { return readers.at(key).get(); }};
  std::vector<std::jthread> ranks;
  ranks.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    ranks.emplace_back([&, rank] {
      Mesh mesh({.rank = rank,
                 .world_size = size,
                 .node = nodes.substr(rank, 1),
                 .master_address = "127.0.0.1"},
                board, std::chrono::minutes(1));
      body(rank, mesh);
    });
  }
}

std::vector<float> ValuesOf(int rank, size_t count) {
  std::mt19937 random(rank);
  std::vector<float> values(count);
  std::ranges::generate(
      values, [&] { return std::normal_distribution<float>()(random); });
  return values;
}

class MeshTest : public testing::TestWithParam<std::string> {};

TEST_P(MeshTest, SumsInRankOrderToTheBitHoweverTheValuesAreCut) {
  constexpr size_t kCount = 700'001;
  std::vector<float> expected = ValuesOf(0, kCount);
  for (int rank = 1; rank < std::ssize(GetParam()); ++rank)
    std::ranges::transform(expected, ValuesOf(rank, kCount), expected.begin(),
                           std::plus());
  RunRanks(GetParam(), [&](int rank, Mesh& mesh) {
    for (const size_t cut : {0UL, 1UL, 4096UL, 4097UL, 350'000UL}) {
      std::vector<float> values = ValuesOf(rank, kCount);
      mesh.AllReduceSum(std::span(values).first(cut));
      mesh.AllReduceSum(std::span(values).subspan(cut));
      EXPECT_TRUE(values == expected) << "rank " << rank << ", cut at " << cut;
    }
  });
}

TEST_P(MeshTest, BroadcastsFromAnyRank) {
  const int root = static_cast<int>(GetParam().size()) - 1;
  RunRanks(GetParam(), [&](int rank, Mesh& mesh) {
    std::vector<float> values = ValuesOf(rank, 300'000);
    mesh.Broadcast(std::as_writable_bytes(std::span(values)), root);
    EXPECT_TRUE(values == ValuesOf(root, values.size()));
  });
}

INSTANTIATE_TEST_SUITE_P(Nodes, MeshTest,
                         testing::Values("a", "aa", "ab", "aaa", "aabb"));

TEST(Mesh, SharesMemoryWithinANodeAndUsesTcpBetweenNodes) {
  RunRanks("aab", [](int rank, Mesh& mesh) {
    EXPECT_EQ(mesh.Transports(), rank == 2 ? "TCP" : "shared memory and TCP");
  });
}

TEST(Mesh, ADeadPeerEndsACollectiveWithAnErrorThatNamesIt) {
  for (const char* nodes : {"aa", "ab"}) {
    RunRanks(nodes, [](int rank, Mesh& mesh) {
      if (rank == 1) return;
      std::vector<float> values(1'000'000);
      EXPECT_THAT([&] { mesh.AllReduceSum(std::span(values)); },
                  ThrowsMessage<std::runtime_error>(HasSubstr("rank 1")));
    });
  }
}

}  // namespace
}  // namespace muster::trainer
