#include "agent/reconciler.h"

#include <utility>

namespace muster::agent {

void Reconciler::Adopt(const v1::TaskId& id) {
  v1::TaskReport& report = tasks_[TaskKey(id)];
  *report.mutable_id() = id;
  report.set_phase(v1::PHASE_STAGING);
}

Reconciler::Actions Reconciler::Receive(const v1::AttachResponse& orders) {
  if (orders.revision() <= orders_revision_) return {};
  orders_revision_ = orders.revision();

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
    if (tasks_.contains(key) && !deferred_.contains(key)) {
      actions.update.push_back(assignment);
    } else {
      Adopt(assignment.id());
      deferred_.insert_or_assign(key, assignment);
    }
  }
  for (const TaskKey& key : unwanted) Release(key, actions);
  StartDeferred(actions);
  return actions;
}

Reconciler::Actions Reconciler::Record(const v1::TaskReport& report) {
  const TaskKey key(report.id());
  Actions actions;
  if (leaving_.contains(key)) {
    if (report.phase() >= v1::PHASE_EXITED && abandoned_.erase(key) > 0)
      StartDeferred(actions);
  } else if (const auto task = tasks_.find(key); task != tasks_.end()) {
    task->second = report;
    unsent_.insert(key);
  }
  return actions;
}

void Reconciler::Record(const v1::Health& health) {
  health_ = health;
  health_unsent_ = true;
}

Reconciler::Actions Reconciler::Forget(const TaskKey& key) {
  leaving_.erase(key);
  abandoned_.erase(key);
  Actions actions;
  StartDeferred(actions);
  return actions;
}

v1::AttachRequest Reconciler::TakeUpdates() {
  v1::AttachRequest request;
  for (const TaskKey& key : std::exchange(unsent_, {}))
    *request.add_reports() = tasks_.at(key);
  if (std::exchange(health_unsent_, false)) *request.mutable_health() = health_;
  return request;
}

v1::AttachRequest Reconciler::BeginStream() {
  orders_revision_ = 0;
  health_unsent_ = true;
  for (const auto& [key, report] : tasks_) unsent_.insert(key);
  v1::AttachRequest request = TakeUpdates();
  request.mutable_hello()->set_stream_number(++streams_);
  return request;
}

void Reconciler::Release(const TaskKey& key, Actions& actions) {
  unsent_.erase(key);
  const auto task = tasks_.extract(key);
  if (task.empty() || deferred_.erase(key) > 0) return;
  leaving_.insert(key);
  if (task.mapped().phase() < v1::PHASE_EXITED) abandoned_.insert(key);
  actions.release.push_back(key);
}

void Reconciler::StartDeferred(Actions& actions) {
  std::erase_if(deferred_, [&](const auto& entry) {
    const auto& [key, assignment] = entry;
    // After a restore an id can come again, and with it the same directory.
    if (leaving_.contains(key)) return false;
    if (!abandoned_.empty() && assignment.goal() != v1::GOAL_STOP) return false;
    actions.start.push_back(assignment);
    return true;
  });
}

}  // namespace muster::agent
