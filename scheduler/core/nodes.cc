#include "scheduler/core/nodes.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace muster::scheduler {

void Nodes::Load(const SavedState& saved) {
  for (const NodeRecord& record : saved.nodes) {
    static_cast<NodeRecord&>(Add(record.info.name)) = record;
    if (record.conditions.on_probation)
      probations_.Set(record.info.name,
                      state_.now.steady + timeouts_.probation);
  }
}

void Nodes::TakeChanges(Changes& changes) {
  for (const std::string& name : std::exchange(changed_nodes_, {})) {
    if (const auto node = own_.nodes.find(name); node != own_.nodes.end()) {
      changes.nodes.push_back({node->second.info, node->second.conditions});
    } else {
      changes.forgotten_nodes.push_back(name);
    }
  }
}

void Nodes::Expire() {
  while (const std::optional<std::string> name =
             probations_.TakeExpired(state_.now.steady)) {
    ClearRecord(*name);
    const absl::StatusOr<Node*> node = Find(*name);
    if (!node.ok() || !std::exchange((*node)->conditions.on_probation, false))
      continue;
    (*node)->conditions.set_aside.reset();
    Touch(**node);
  }
}

Node& Nodes::Add(const std::string& name) {
  const auto [node, is_new] = own_.nodes.try_emplace(name);
  if (is_new) node->second.idle_since = state_.now.steady;
  return node->second;
}

void Nodes::Remove(const std::string& name) {
  ClearRecord(name);
  MarkChanged(name);
  index_.Remove(Get(name));
  own_.nodes.erase(name);
}

absl::StatusOr<Node*> Nodes::Find(std::string_view name) {
  const auto found = own_.nodes.find(name);
  if (found != own_.nodes.end()) return &found->second;
  return absl::NotFoundError(absl::StrCat("there is no node '", Printable(name),
                                          "'; `muster nodes` lists them"));
}

void Nodes::SetAside(Node& node, std::string words, bool on_probation) {
  ClearRecord(node.info.name);
  if (on_probation && node.conditions.set_aside &&
      !node.conditions.on_probation)
    return;
  node.conditions.set_aside = std::move(words);
  node.conditions.on_probation = on_probation;
  if (on_probation)
    probations_.Set(node.info.name, state_.now.steady + timeouts_.probation);
  Touch(node);
}

void Nodes::Touch(Node& node) {
  changed_nodes_.insert(node.info.name);
  index_.Reindex(node);
}

void Nodes::Judge(const Job& job) {
  for (FailureStreaks::Blame& blame : streaks_.Record(state_, job)) {
    // A gang's node may have been removed while the others finished.
    if (const absl::StatusOr<Node*> node = Find(blame.node); node.ok())
      SetAside(**node, std::move(blame.words), /*on_probation=*/true);
  }
  for (const Task& task : job.attempts.back().tasks) {
    const std::string& name = task.allocation.node;
    if (!streaks_.IsSuspect(name)) {
      own_.suspects.erase(name);
    } else if (own_.suspects.insert(name).second) {
      probations_.Set(name, state_.now.steady + timeouts_.probation);
    }
  }
}

void Nodes::ClearRecord(const std::string& name) {
  streaks_.Forget(name);
  own_.suspects.erase(name);
  probations_.Clear(name);
}

}  // namespace muster::scheduler
