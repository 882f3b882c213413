#include "trainer/data/node_store.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace muster::trainer {
namespace {

constexpr int64_t kMemoryOfUnknownNode = int64_t{256} << 20;

std::string NodeOf(const Group& group) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot + " " + group.launch().node;
}

}  // namespace

StoreBudget StoreBudget::OfNode(const Group& group, int64_t most_bytes) {
  const int64_t reserved = group.launch().memory_bytes;
  return {reserved > 0 ? reserved / 4 : kMemoryOfUnknownNode, most_bytes};
}

std::unique_ptr<PhotoStore> ShareStoreOnNode(const Group& group,
                                             PhotoStore::Shape shape,
                                             StoreBudget& budget) {
  const std::vector<std::string> nodes = group.Gather(NodeOf(group));
  const std::string& node = nodes[group.rank()];
  const auto first = std::ranges::find(nodes, node) - nodes.begin();
  std::unique_ptr<PhotoStore> store;
  if (first == group.rank())
    store = PhotoStore::Create(shape, budget.memory_bytes, budget.most_bytes);
  const std::string address =
      group.Gather(store ? store->Address() : "")[first];
  if (store == nullptr) store = PhotoStore::Open(address);
  if (store == nullptr) {
    // Each rank has a container of its own.
    const int64_t ranks = std::ranges::count(nodes, node);
    store = PhotoStore::Create(shape, budget.memory_bytes / ranks,
                               budget.most_bytes / ranks);
  }
  budget.most_bytes -= store->shape().bytes();
  if (store->is_in_memory()) budget.memory_bytes -= store->shape().bytes();
  return store;
}

}  // namespace muster::trainer
