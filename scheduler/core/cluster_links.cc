// Cluster's links between jobs: arrays and their elements, and dependencies.

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/verdict.h"

namespace muster::scheduler {
namespace {

bool IsMet(Dependency::Condition condition, JobState ending) {
  return condition == Dependency::Condition::kAny ||
         (condition == Dependency::Condition::kSuccess) ==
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

const Job* Cluster::ArrayToMake(JobId element) const {
  const auto after = state_.array_use.lower_bound(element);
  if (after == state_.array_use.begin()) return nullptr;
  const Job& array = state_.jobs.at(std::prev(after)->first);
  const auto range = array.array->unmade.upper_bound(element);
  return range != array.array->unmade.begin() &&
                 element <= std::prev(range)->second
             ? &array
             : nullptr;
}

Job* Cluster::FindOrMakeJob(JobId id) {
  const Job* array = ArrayToMake(id);
  return array != nullptr ? &MakeElement(state_.jobs.at(array->id), id)
                          : FindLiveJob(id);
}

Job& Cluster::MakeElement(Job& array, JobId id) {
  std::map<JobId, JobId>& unmade = array.array->unmade;
  const auto [first, last] = *std::prev(unmade.upper_bound(id));
  unmade.erase(first);
  if (first < id) unmade[first] = JobId{Number(id) - 1};
  if (id < last) unmade[JobId{Number(id) + 1}] = last;

  Job& element = state_.jobs[id] = array.ElementWithId(id);
  for (const JobId awaited : element.awaited) dependents_[awaited].insert(id);
  changed_jobs_.insert({array.id, id});
  Enqueue(element);
  return element;
}

void Cluster::PassFront(const Job& element) {
  if (!element.element) return;
  Job& array = state_.jobs.at(element.element->array);
  if (array.array->front == element.id) MakeFront(array);
}

void Cluster::MakeFront(Job& array) {
  if (!array.array->unmade.empty())
    array.array->front =
        MakeElement(array, array.array->unmade.begin()->first).id;
}

std::vector<JobId> Cluster::LiveElements(const Job& array) const {
  std::vector<JobId> ids;
  for (auto job = state_.jobs.upper_bound(array.id);
       job != state_.jobs.end() && job->first <= array.LastId(); ++job) {
    if (!job->second.end_time) ids.push_back(job->first);
  }
  return ids;
}

void Cluster::CancelArray(Job& array) {
  array.array->cancel_time = state_.now.wall;
  array.array->cancelled += array.array->CountUnmade();
  array.array->unmade.clear();
  for (const JobId id : LiveElements(array)) {
    state_.jobs.at(id).dependency_unmet = array.dependency_unmet;
    Cancel(id, *array.CancellationOfElements());
  }
  if (array.array->Ended() == array.spec->array->size()) End(array);
}

void Cluster::CountElement(const Job& element) {
  Job& array = state_.jobs.at(element.element->array);
  ArrayProgress& progress = *array.array;
  if (element.State() == JobState::kSucceeded) {
    ++progress.succeeded;
    if (array.spec->sweep && !progress.has_goal) ++progress.without_goal;
  } else if (element.State() == JobState::kCancelled) {
    ++progress.cancelled;
    if (element.stopped_early) ++progress.stopped_early;
  } else if (++progress.failed == 1) {
    progress.first_failure = element.id;
    progress.exit_code = ExitCodeOf(element.attempts.back());
  }
  changed_jobs_.insert(array.id);
  PassFront(element);
  const bool is_first_miss = element.State() != JobState::kSucceeded &&
                             progress.failed + progress.cancelled == 1;
  if (const auto dependents = dependents_.find(array.id);
      is_first_miss && dependents != dependents_.end()) {
    for (const JobId id : std::set(dependents->second)) {
      if (Job* dependent = FindLiveJob(id)) GiveUpOnArray(*dependent, array);
    }
  }
  if (progress.Ended() == array.spec->array->size()) {
    End(array);
  } else if (element.State() == JobState::kSucceeded &&
             progress.GivesUpOnGoal()) {
    CancelArray(array);
  }
}

std::vector<Dependency> Cluster::NamesakesOf(
    const Submission& submission) const {
  std::vector<Dependency> namesakes;
  for (const auto& [id, job] : state_.jobs) {
    if (!job.end_time && !job.element && job.owner == submission.owner &&
        job.spec->name == submission.spec.name &&
        std::ranges::count(submission.spec.after, id, &Dependency::job) == 0)
      namesakes.push_back({id, Dependency::Condition::kAny});
  }
  return namesakes;
}

void Cluster::GiveUpOnArray(Job& job, const Job& array) {
  const bool needs_success =
      std::ranges::any_of(job.spec->after, [&](const Dependency& wanted) {
        return wanted.job == array.id &&
               wanted.condition == Dependency::Condition::kSuccess;
      });
  if (needs_success && !array.spec->sweep &&
      array.array->failed + array.array->cancelled > 0)
    Resolve(job, array.id,
            array.array->failed > 0 ? JobState::kFailed : JobState::kCancelled);
}

absl::Status Cluster::CheckDependencies(const Submission& submission) const {
  if (submission.spec.singleton &&
      std::ssize(submission.spec.after) + std::ssize(NamesakesOf(submission)) >
          kMaxDependencies)
    return absl::InvalidArgumentError(
        absl::StrCat("singleton: it would wait for more than the limit of ",
                     kMaxDependencies,
                     " jobs; submit them as an array that runs one at a time"));
  for (const auto& [id, condition] : submission.spec.after) {
    if (Number(id) > 0 && !submission.endings.contains(id) &&
        !state_.jobs.contains(id) && ArrayToMake(id) == nullptr)
      return absl::AbortedError(
          absl::StrCat("job ", Number(id), " is not live"));
  }
  return absl::OkStatus();
}

void Cluster::Await(Job& job, const std::map<JobId, JobState>& endings) {
  for (const auto& [id, condition] : job.spec->after) job.awaited.insert(id);
  for (const JobId id : std::set(job.awaited)) {
    if (const auto ending = endings.find(id); ending != endings.end()) {
      Resolve(job, id, ending->second);
    } else if (FindOrMakeJob(id) == nullptr) {
      Resolve(job, id, state_.jobs.at(id).State());
    } else {
      dependents_[id].insert(job.id);
      if (const Job& other = state_.jobs.at(id); other.array)
        GiveUpOnArray(job, other);
    }
  }
}

void Cluster::Resolve(Job& job, JobId dependency, JobState ending) {
  if (job.end_time || job.cancellation) return;
  job.awaited.erase(dependency);
  changed_jobs_.insert(job.id);
  job.dependency_unmet =
      std::ranges::any_of(job.spec->after, [&](const Dependency& wanted) {
        return wanted.job == dependency && !IsMet(wanted.condition, ending);
      });
  if (job.dependency_unmet) {
    const Job* live = FindLiveJob(dependency);
    Cancel(job.id, DescribeUnmet(dependency, ending, live != nullptr));
  } else {
    Enqueue(job);
  }
}

// From a list, since a chain of dependencies may be deeper than the stack.
void Cluster::AnnounceEndings() {
  for (; !endings_.empty(); endings_.pop_front()) {
    const Job& job = state_.jobs.at(endings_.front());
    if (job.element) CountElement(job);
    if (job.array) {
      state_.array_use.erase(job.id);
      sweep_deadlines_.Clear(job.id);
    }
    const auto dependents = dependents_.extract(job.id);
    if (dependents.empty()) continue;
    for (const JobId id : dependents.mapped()) {
      if (Job* dependent = FindLiveJob(id))
        Resolve(*dependent, job.id, job.State());
    }
  }
}

}  // namespace muster::scheduler
