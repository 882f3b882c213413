#ifndef MUSTER_SCHEDULER_POLICY_WAITING_LINES_H_
#define MUSTER_SCHEDULER_POLICY_WAITING_LINES_H_

#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "scheduler/policy/waiting_job.h"

namespace muster::scheduler {

// Waiting jobs that differ in nothing that decides whether they can start, so
// that one refusal answers for all of them.
struct Line {
  // By level of service, and then by arrival.
  using Turn = std::pair<int, JobId>;

  WaitingJob WaitingJobFor(const ClusterState& state, const Turn& turn) const;

  std::shared_ptr<const JobSpec> spec;  // Of any of them.
  const Queue* queue = nullptr;
  const User* user = nullptr;
  JobId limited_array = {};
  std::set<Turn> turns;
  // By the time at which each is overdue.
  std::set<std::pair<absl::Duration, JobId>> deadlines;
};

class WaitingLines {
 public:
  struct Ticket {
    Line* line = nullptr;
    Line::Turn turn;
    absl::Duration deadline;
  };

  void Add(const ClusterState& state, const Job& job, absl::Duration since);
  // Its line stays until DropEmptyLines, even if empty.
  void Remove(JobId id);
  void DropEmptyLines();

  // Null if the job does not wait.
  const Ticket* Find(JobId id) const;
  auto lines() const { return std::views::values(lines_); }

 private:
  struct Key {
    bool operator<(const Key& other) const;

    std::shared_ptr<const JobSpec> spec;
    std::string owner;
    JobId limited_array = {};
  };

  std::map<Key, Line> lines_;
  std::map<JobId, Ticket> tickets_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_WAITING_LINES_H_
