#include "scheduler/core/dependency_controller.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"

namespace muster::scheduler {
namespace {

bool IsMet(v1::Dependency::Condition condition, JobState ending) {
  return condition == v1::Dependency::CONDITION_ANY ||
         (condition == v1::Dependency::CONDITION_SUCCESS) ==
             (ending == JobState::kSucceeded);
}

std::string DescribeUnmet(JobId dependency, JobState ending, bool is_array) {
  const char* happened = "failed";
  if (ending == JobState::kCancelled) happened = "was cancelled";
  if (ending == JobState::kSucceeded) happened = "succeeded";
  return absl::StrCat(
      "its dependency can never be met: it waited for job ", Number(dependency),
      ending == JobState::kSucceeded ? " to fail" : " to succeed",
      is_array ? ", and an element of that array " : ", and that job ",
      happened);
}

}  // namespace

void DependencyController::NoteEnding(const Job& ended) {
  const auto dependents = jobs_.dependents().extract(ended.id);
  if (dependents.empty()) return;
  for (const JobId id : dependents.mapped()) {
    if (Job* dependent = jobs_.FindLive(id))
      Resolve(*dependent, ended.id, ended.State());
  }
}

void DependencyController::NoteMiss(const Job& array) {
  for (const JobId id : std::set(jobs_.dependents()[array.id])) {
    if (Job* dependent = jobs_.FindLive(id)) GiveUpOnArray(*dependent, array);
  }
}

std::vector<JobId> DependencyController::NamesakesOf(
    const Submission& submission) const {
  std::vector<JobId> namesakes;
  for (const auto& [id, job] : state_.jobs) {
    if (!job.end_time && !job.element && job.owner == submission.owner &&
        job.spec->message.name() == submission.spec.message.name() &&
        std::ranges::count(submission.spec.message.after(), Number(id),
                           &v1::Dependency::job) == 0)
      namesakes.push_back(id);
  }
  return namesakes;
}

void DependencyController::GiveUpOnArray(Job& job, const Job& array) {
  const bool needs_success = std::ranges::any_of(
      job.spec->message.after(), [&](const v1::Dependency& wanted) {
        return JobId{wanted.job()} == array.id &&
               wanted.condition() == v1::Dependency::CONDITION_SUCCESS;
      });
  if (needs_success && !array.spec->IsSweep() &&
      array.array->failed + array.array->cancelled > 0)
    Resolve(job, array.id,
            array.array->failed > 0 ? JobState::kFailed : JobState::kCancelled);
}

absl::Status DependencyController::Check(const Submission& submission) const {
  if (submission.spec.message.singleton() &&
      std::ssize(submission.spec.message.after()) +
              std::ssize(NamesakesOf(submission)) >
          kMaxDependencies)
    return InvalidField(
        "singleton", "it would wait for more than the limit of ",
        kMaxDependencies,
        " jobs; submit them as an array that runs one at a time");
  for (const v1::Dependency& after : submission.spec.message.after()) {
    const JobId id{after.job()};
    if (Number(id) > 0 && !submission.endings.contains(id) &&
        !state_.jobs.contains(id) && state_.ArrayToMake(id) == nullptr)
      return absl::AbortedError(
          absl::StrCat("job ", Number(id), " is not live"));
  }
  return absl::OkStatus();
}

void DependencyController::Await(Job& job,
                                 const std::map<JobId, JobState>& endings) {
  for (const v1::Dependency& after : job.spec->message.after())
    job.awaited.insert(JobId{after.job()});
  for (const JobId id : std::set(job.awaited)) {
    if (const auto ending = endings.find(id); ending != endings.end()) {
      Resolve(job, id, ending->second);
    } else if (arrays_.FindOrMake(id) == nullptr) {
      Resolve(job, id, jobs_.Get(id).State());
    } else {
      jobs_.dependents()[id].insert(job.id);
      if (const Job& other = jobs_.Get(id); other.array)
        GiveUpOnArray(job, other);
    }
  }
}

void DependencyController::Resolve(Job& job, JobId dependency,
                                   JobState ending) {
  if (job.end_time || job.cancellation) return;
  job.awaited.erase(dependency);
  jobs_.MarkChanged(job.id);
  job.dependency_unmet = std::ranges::any_of(
      job.spec->message.after(), [&](const v1::Dependency& wanted) {
        return JobId{wanted.job()} == dependency &&
               !IsMet(wanted.condition(), ending);
      });
  if (job.dependency_unmet) {
    const Job* live = jobs_.FindLive(dependency);
    arrays_.Cancel(job.id, DescribeUnmet(dependency, ending, live != nullptr));
  } else {
    jobs_.Enqueue(job);
  }
}

}  // namespace muster::scheduler
