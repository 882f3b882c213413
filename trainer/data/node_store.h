#ifndef MUSTER_TRAINER_DATA_NODE_STORE_H_
#define MUSTER_TRAINER_DATA_NODE_STORE_H_

#include <cstdint>
#include <memory>

#include "trainer/collectives/group.h"
#include "trainer/images/photo_store.h"

namespace muster::trainer {

// What a node's stores may still take.
struct StoreBudget {
  // A quarter of the job's memory there. Little, where that is not known.
  static StoreBudget OfNode(const Group& group, int64_t most_bytes);

  int64_t memory_bytes = 0;
  int64_t most_bytes = 0;
};

// A store for all the ranks on this one's node, taken out of `budget`. Every
// rank calls it.
std::unique_ptr<PhotoStore> ShareStoreOnNode(const Group& group,
                                             PhotoStore::Shape shape,
                                             StoreBudget& budget);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_NODE_STORE_H_
