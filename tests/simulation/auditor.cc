#include "tests/simulation/auditor.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>

#include "scheduler/core/attempt_result.h"

namespace muster::simulation {

void Auditor::Acknowledged(const std::string& request_id, core::JobId id) {
  Require(acknowledged_.emplace(request_id, id).first->second == id,
          "the request ", request_id, " made two jobs");
}

void Auditor::Committed(const core::Changes& changes) {
  std::vector<core::JobId> started;
  for (const core::Job& job : changes.jobs) {
    core::Job& known =
        jobs_.try_emplace(job.id, core::Job{.request_id = job.request_id})
            .first->second;
    Require(known.request_id == job.request_id, "the id ", Number(job.id),
            " was given out twice");
    CheckHistoryStands(known, job);
    for (const core::Attempt& attempt : job.attempts) {
      Require(attempt.end_time || attempt.number == std::ssize(job.attempts),
              "job ", Number(job.id), " has two live attempts");
      const bool had_ended = attempt.number <= std::ssize(known.attempts) &&
                             known.attempts[attempt.number - 1].end_time;
      if (attempt.end_time && !had_ended) CheckEnding(job, attempt);
    }
    if (job.attempts.size() > known.attempts.size()) started.push_back(job.id);
    known = job;
  }
  if (!changes.jobs.empty()) CheckGpus();
  sharing_.Committed(changes, jobs_, started);
}

void Auditor::AtEnd(core::Store& store) const {
  for (const auto& [request_id, id] : acknowledged_) {
    const std::optional<core::Job> job = store.FindJob(id).value();
    Require(job && job->request_id == request_id, "the acknowledged job ",
            Number(id), " is lost");
  }
  const std::vector<core::Job> jobs =
      store.ListJobs({.limit = INT32_MAX}).value();
  for (const core::Job& job : jobs)
    Require(job.end_time.has_value(), "job ", Number(job.id), " never ends");
}

void Auditor::CheckHistoryStands(const core::Job& before,
                                 const core::Job& after) {
  const int64_t id = Number(after.id);
  Require(!before.end_time, "job ", id, " changed after its end");
  Require(before.attempts.size() <= after.attempts.size(), "job ", id,
          " has forgotten an attempt");
  for (const core::Attempt& was : before.attempts) {
    const core::Attempt& is = after.attempts[was.number - 1];
    Require(!was.end_time ||
                (was.end_time == is.end_time && CauseOf(was) == CauseOf(is) &&
                 was.retry_decision == is.retry_decision),
            "attempt ", was.number, " of job ", id, " changed after its end");
  }
  CheckSave(before, after);
}

// A part's digest is the number of its checkpoint.
void Auditor::CheckSave(const core::Job& before, const core::Job& after) {
  const int64_t id = Number(after.id);
  const auto is_same = [&](const std::optional<core::Save>& known) {
    return known && known->attempt == after.save->attempt &&
           known->parts == after.save->parts;
  };
  if (!after.save || is_same(before.save) || is_same(before.earlier_save))
    return;
  const core::Save& save = *after.save;
  Require(std::ranges::count(save.parts, save.parts.front()) ==
              std::ssize(save.parts),
          "a save of job ", id, " mixes two checkpoints");
  Require(before.LiveAttempt() != nullptr &&
              before.LiveAttempt()->number == save.attempt,
          "a save of job ", id, " counts although its attempt ", save.attempt,
          " was over");
  Require(
      !before.save || before.save->attempt != save.attempt ||
          std::stoi(before.save->parts.front()) < std::stoi(save.parts.front()),
      "job ", id, " went back to an older save");
}

void Auditor::CheckEnding(const core::Job& job,
                          const core::Attempt& attempt) const {
  bool completed = true;
  bool erased = false;
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const auto run = truth_.runs.find({job.id, attempt.number, rank});
    const bool ran = run != truth_.runs.end();
    completed &= ran && run->second.completed;
    erased |= ran && run->second.erased;
    Require(!ran || !run->second.alive || attempt.tasks[rank].status.incomplete,
            "attempt ", attempt.number, " of job ", Number(job.id),
            " ended while it ran on a node that was not lost");
  }
  Require(CauseOf(attempt) != core::Cause::kCompleted || completed, "job ",
          Number(job.id), " succeeded without having run to its end");
  Require(
      !completed || !attempt.IsFollowed() || erased || attempt.IsIncomplete(),
      "job ", Number(job.id), " ran to its end, and is to run again");
}

void Auditor::CheckGpus() const {
  std::map<std::string_view, int> given;
  for (const auto& [id, job] : jobs_) {
    if (job.LiveAttempt() == nullptr) continue;
    for (const core::Task& task : job.LiveAttempt()->tasks) {
      if (!task.HoldsResources()) continue;
      for (const core::Gpu& gpu : task.allocation.gpus)
        Require(
            (given[gpu.uuid] += task.allocation.gpu_share) <= core::kWholeGpu,
            "more than the whole of the GPU ", gpu.uuid, " is given out");
    }
  }
}

}  // namespace muster::simulation
