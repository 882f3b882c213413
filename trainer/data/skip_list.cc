#include "trainer/data/skip_list.h"

#include <sstream>

#include "trainer/text.h"

namespace muster::trainer {

bool SkipList::Add(const std::string& name, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  return causes_.emplace(name, cause).second;
}

std::map<std::string, std::string> SkipList::Gather(const Group& group) const {
  std::string mine;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, cause] : causes_)
      mine += Concat(name, '\0', cause, '\0');
  }
  std::map<std::string, std::string> all;
  for (const std::string& theirs : group.Gather(mine)) {
    std::istringstream text(theirs);
    for (std::string name; std::getline(text, name, '\0');)
      std::getline(text, all[name], '\0');
  }
  return all;
}

}  // namespace muster::trainer
