#include "scheduler/core/dependency_controller.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"

namespace muster::scheduler {
namespace {

bool IsMet(v1::Dependency::Condition condition, JobState ending) {
  return condition == v1::Dependency::CONDITION_ANY ||
         condition == v1::Dependency::CONDITION_START ||
         (condition == v1::Dependency::CONDITION_FAILURE) !=
             (ending == JobState::kSucceeded);
}

// Whether that is all that the job asks of the other.
bool WantsOnly(const Job& job, JobId other,
               v1::Dependency::Condition condition) {
  return job.awaited.contains(other) &&
         std::ranges::all_of(job.spec->message.after(),
                             [&](const v1::Dependency& wanted) {
                               return JobId{wanted.job()} != other ||
                                      wanted.condition() == condition;
                             });
}

bool AwaitsEach(const Job& job, JobId other) {
  return job.array && WantsOnly(job, other, v1::Dependency::CONDITION_EACH);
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

void DependencyController::NoteStart(const Job& started) {
  ResolveStart(started);
  if (started.element) ResolveStart(jobs_.Get(started.element->array));
}

void DependencyController::NoteEnding(const Job& ended) {
  if (const auto of_array = ended.element
                                ? jobs_.watchers().find(ended.element->array)
                                : jobs_.watchers().end();
      of_array != jobs_.watchers().end()) {
    const JobId array = of_array->first;
    for (const JobId id : std::set(of_array->second)) {
      if (Job* dependent = jobs_.FindLive(id);
          dependent != nullptr && AwaitsEach(*dependent, array))
        ResolveElement(*dependent, ended.element->index, array, ended.State());
    }
    ResolveStart(jobs_.Get(array));
  }
  jobs_.watchers().erase(ended.id);
  const auto dependents = jobs_.dependents().extract(ended.id);
  if (dependents.empty()) return;
  for (const JobId id : dependents.mapped()) {
    Job* dependent = jobs_.FindLive(id);
    if (dependent == nullptr) continue;
    ended.array&& AwaitsEach(*dependent, ended.id)
        ? ResolveRest(*dependent, ended.id, ended.State())
        : Resolve(*dependent, ended.id, ended.State());
  }
}

bool DependencyController::HasStarted(const Job& job) const {
  if (!job.array)
    return std::ranges::any_of(job.attempts, [](const Attempt& attempt) {
      return attempt.start_time.has_value();
    });
  return job.array->unmade.empty() &&
         std::ranges::all_of(arrays_.LiveElements(job), [&](JobId id) {
           return HasStarted(jobs_.Get(id));
         });
}

void DependencyController::ResolveStart(const Job& other) {
  const auto watchers = jobs_.watchers().find(other.id);
  if (watchers == jobs_.watchers().end()) return;
  std::vector<Job*> waiting;
  for (const JobId id : watchers->second) {
    if (Job* job = jobs_.FindLive(id);
        job != nullptr &&
        WantsOnly(*job, other.id, v1::Dependency::CONDITION_START))
      waiting.push_back(job);
  }
  if (waiting.empty() || !HasStarted(other)) return;
  for (Job* job : waiting) Free(*job, other.id);
}

std::map<int, JobState> DependencyController::EndedElements(
    const Job& array, const Submission& submission) const {
  std::map<int, JobState> endings;
  if (const auto stored = submission.element_endings.find(array.id);
      stored != submission.element_endings.end())
    endings = stored->second;
  for (int place = 0; place < array.spec->array->size(); ++place) {
    const JobId id{Number(array.id) + 1 + place};
    // Check has made sure that this is true of those that the store lacked.
    if (!state_.jobs.contains(id) && state_.ArrayToMake(id) == nullptr)
      endings.emplace(array.spec->array->IndexAt(place),
                      array.CancellationOfElements() ? JobState::kCancelled
                                                     : JobState::kSucceeded);
    if (const auto element = state_.jobs.find(id);
        element != state_.jobs.end() && element->second.end_time)
      endings[element->second.element->index] = element->second.State();
  }
  return endings;
}

void DependencyController::ResolveElement(Job& array, int index, JobId other,
                                          JobState ending) {
  const std::optional<int> place = array.spec->array->PlaceOf(index);
  if (!place) return;
  if (Job* element = arrays_.FindOrMake(JobId{Number(array.id) + 1 + *place}))
    Resolve(*element, other, ending);
}

void DependencyController::ResolveRest(Job& array, JobId other,
                                       JobState ending) {
  if (ending != JobState::kSucceeded) {
    while (!array.array->unmade.empty())
      arrays_.FindOrMake(array.array->unmade.begin()->first);
  }
  for (const JobId id : arrays_.LiveElements(array))
    Resolve(jobs_.Get(id), other, ending);
  Free(array, other);
}

void DependencyController::Free(Job& job, JobId dependency) {
  job.awaited.erase(dependency);
  for (auto* index : {&jobs_.dependents(), &jobs_.watchers()}) {
    if (const auto found = index->find(dependency);
        found != index->end() && found->second.erase(job.id) > 0 &&
        found->second.empty())
      index->erase(found);
  }
  jobs_.MarkChanged(job.id);
  if (!job.dependency_unmet) jobs_.Enqueue(job);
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
    if (!job.end_time && !job.element && !job.schedule &&
        job.owner == submission.owner &&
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
    const auto other = state_.jobs.find(id);
    if (!submission.element_endings.contains(id) || other == state_.jobs.end())
      continue;
    int succeeded = 0;
    for (const auto& [index, ending] : EndedElements(other->second, submission))
      succeeded += ending == JobState::kSucceeded ? 1 : 0;
    if (succeeded != other->second.array->succeeded)
      return absl::AbortedError("an element has ended meanwhile");
  }
  return absl::OkStatus();
}

void DependencyController::Await(Job& job, const Submission& submission) {
  for (const v1::Dependency& after : job.spec->message.after())
    job.awaited.insert(JobId{after.job()});
  for (const JobId id : std::set(job.awaited)) {
    const auto stored = submission.endings.find(id);
    const bool is_stored = stored != submission.endings.end();
    const Job* live = is_stored ? nullptr : arrays_.FindOrMake(id);
    const bool pairs = AwaitsEach(job, id) &&
                       (is_stored ? submission.element_endings.contains(id)
                                  : jobs_.Get(id).array.has_value());
    if (pairs) {
      for (const auto& [index, ending] :
           is_stored ? submission.element_endings.at(id)
                     : EndedElements(jobs_.Get(id), submission))
        ResolveElement(job, index, id, ending);
    }
    if (live != nullptr) {
      jobs_.AddDependent(job, id);
      if (live->array) GiveUpOnArray(job, *live);
      ResolveStart(*live);
    } else if (const JobState ending =
                   is_stored ? stored->second : jobs_.Get(id).State();
               pairs) {
      ResolveRest(job, id, ending);
    } else {
      // An earlier dependency may have made elements, with a copy of this one.
      Resolve(job, id, ending);
      if (job.array) {
        for (const JobId element : arrays_.LiveElements(job))
          Resolve(jobs_.Get(element), id, ending);
      }
    }
  }
}

void DependencyController::Resolve(Job& job, JobId dependency,
                                   JobState ending) {
  if (job.end_time || job.cancellation || !job.awaited.contains(dependency))
    return;
  job.dependency_unmet = std::ranges::any_of(
      job.spec->message.after(), [&](const v1::Dependency& wanted) {
        return JobId{wanted.job()} == dependency &&
               !IsMet(wanted.condition(), ending);
      });
  Free(job, dependency);
  if (!job.dependency_unmet) return;
  const Job* live = jobs_.FindLive(dependency);
  arrays_.Cancel(job.id, DescribeUnmet(dependency, ending, live != nullptr));
}

}  // namespace muster::scheduler
