#include "tests/simulation/memory_store.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/base/status.h"
#include "scheduler/store/records.h"

namespace muster::simulation {

absl::StatusOr<core::SavedState> MemoryStore::Load() {
  core::SavedState saved;
  for (const auto& [id, row] : jobs_) {
    ASSIGN_OR_RETURN(std::optional<core::Job> job, FindJob(id));
    saved.last_job_id = std::max(saved.last_job_id, job->LastId());
    if (!job->end_time) saved.live_jobs.push_back(*std::move(job));
  }
  for (const auto& [name, bytes] : nodes_) {
    ASSIGN_OR_RETURN(saved.nodes.emplace_back(), core::DecodeNode(bytes));
  }
  for (const auto& [name, bytes] : queues_) {
    ASSIGN_OR_RETURN(saved.queues.emplace_back(), core::DecodeQueue(bytes));
  }
  for (const auto& [name, bytes] : users_) {
    ASSIGN_OR_RETURN(saved.users.emplace_back(), core::DecodeUser(bytes));
  }
  return saved;
}

absl::Status MemoryStore::Commit(
    std::span<const core::Changes* const> batches) {
  for (const core::Changes* changes : batches) {
    for (const core::Job& job : changes->jobs) {
      jobs_[job.id] = {job.owner, job.request_id,
                       core::SharesSpec(job) ? job.element->array : job.id,
                       core::SharesSpec(job) ? "" : core::EncodeSpec(*job.spec),
                       core::EncodeProgress(job)};
    }
    for (const core::NodeRecord& node : changes->nodes)
      nodes_[node.info.name] = core::EncodeNode(node);
    for (const std::string& name : changes->forgotten_nodes) nodes_.erase(name);
    for (const core::QueueRecord& queue : changes->queues)
      queues_[queue.name] = core::EncodeQueue(queue);
    for (const std::string& name : changes->removed_queues) queues_.erase(name);
    for (const core::UserRecord& user : changes->users)
      users_[user.name] = core::EncodeUser(user);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<core::Job>> MemoryStore::FindJob(core::JobId id) {
  const auto row = jobs_.find(id);
  if (row == jobs_.end()) return std::nullopt;
  ASSIGN_OR_RETURN(core::Job job,
                   core::DecodeJob(jobs_.at(row->second.spec_id).spec,
                                   row->second.progress));
  job.id = id;
  job.owner = row->second.owner;
  job.request_id = row->second.request_id;
  return job;
}

absl::StatusOr<std::optional<core::JobId>> MemoryStore::FindRequest(
    std::string_view owner, std::string_view request_id) {
  for (const auto& [id, row] : jobs_) {
    if (row.owner == owner && row.request_id == request_id) return id;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<core::Job>> MemoryStore::ListJobs(
    const core::JobQuery& query) {
  std::vector<core::Job> jobs;
  for (const auto& [id, row] : std::views::reverse(jobs_)) {
    ASSIGN_OR_RETURN(std::optional<core::Job> job, FindJob(id));
    const bool wanted = id < query.before &&
                        (query.states.empty() ||
                         std::ranges::count(query.states, job->State()) > 0) &&
                        (query.experiment.empty() ||
                         query.experiment == job->spec->message.experiment());
    if (wanted && std::ssize(jobs) < query.limit)
      jobs.push_back(*std::move(job));
  }
  return jobs;
}

}  // namespace muster::simulation
