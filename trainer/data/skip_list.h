#ifndef MUSTER_TRAINER_DATA_SKIP_LIST_H_
#define MUSTER_TRAINER_DATA_SKIP_LIST_H_

#include <map>
#include <mutex>
#include <string>

#include "trainer/collectives/group.h"

namespace muster::trainer {

// The samples that could not be read. Any thread may add one.
class SkipList {
 public:
  // Returns whether it is new.
  bool Add(const std::string& name, const std::string& cause);

  // The causes by name, of all ranks.
  std::map<std::string, std::string> Gather(const Group& group) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> causes_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_SKIP_LIST_H_
