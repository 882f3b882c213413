#include "agent/reconciler.h"

#include <utility>

namespace muster::agent {

void Reconciler::Adopt(const v1::TaskId& id) {
  v1::TaskReport& report = tasks_[TaskKey(id)];
  *report.mutable_id() = id;
  report.set_phase(v1::PHASE_STAGING);
}

Reconciler::Actions Reconciler::Receive(const v1::AttachResponse& orders) {
  std::set<TaskKey> unwanted;
  const bool complete = !orders.cluster_id().empty();
  if (complete) {
    for (const auto& [key, report] : tasks_) unwanted.insert(key);
  }
  for (const v1::TaskId& id : orders.released()) unwanted.emplace(id);

  Actions actions;
  for (const v1::Assignment& assignment : orders.assignments()) {
    const TaskKey key(assignment.id());
    unwanted.erase(key);
    if (tasks_.contains(key)) {
      actions.update.push_back(assignment);
    } else {
      Adopt(assignment.id());
      actions.start.push_back(assignment);
    }
  }
  for (const TaskKey& key : unwanted) {
    unsent_.erase(key);
    if (tasks_.erase(key) > 0) actions.release.push_back(key);
  }
  return actions;
}

void Reconciler::Record(const v1::TaskReport& report) {
  const auto task = tasks_.find(TaskKey(report.id()));
  if (task == tasks_.end()) return;
  task->second = report;
  unsent_.insert(task->first);
}

v1::AttachRequest Reconciler::TakeNews() {
  v1::AttachRequest request;
  for (const TaskKey& key : std::exchange(unsent_, {}))
    *request.add_reports() = tasks_.at(key);
  return request;
}

v1::AttachRequest Reconciler::TakeAll() {
  for (const auto& [key, report] : tasks_) unsent_.insert(key);
  return TakeNews();
}

}  // namespace muster::agent
