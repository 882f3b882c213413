#include "scheduler/core/array_controller.h"

#include <map>

#include "scheduler/core/attempt_result.h"

namespace muster::scheduler {

void ArrayController::NoteStart(const Job& element) {
  Job& array = jobs_.Get(element.element->array);
  array.array->last_started = std::max(array.array->last_started, element.id);
  if (!array.array->start_time) array.array->start_time = state_.now.wall;
  jobs_.MarkChanged(array.id);
  PassFront(element);
}

void ArrayController::Cancel(JobId id, std::string cancellation) {
  Job* job = FindOrMake(id);
  if (job == nullptr || job->cancellation) return;
  job->cancellation = cancellation;
  jobs_.MarkChanged(id);
  if (job->array) {
    CancelArray(*job);
  } else if (job->LiveAttempt() != nullptr) {
    attempts_.Interrupt(
        *job, {Interruption::Kind::kCancelled, std::move(cancellation)});
  } else {
    jobs_.Dequeue(*job);
    jobs_.End(*job);
  }
}

Job* ArrayController::FindOrMake(JobId id) {
  const Job* array = state_.ArrayToMake(id);
  return array != nullptr ? &MakeElement(jobs_.Get(array->id), id)
                          : jobs_.FindLive(id);
}

Job& ArrayController::MakeElement(Job& array, JobId id) {
  std::map<JobId, JobId>& unmade = array.array->unmade;
  const auto [first, last] = *std::prev(unmade.upper_bound(id));
  unmade.erase(first);
  if (first < id) unmade[first] = JobId{Number(id) - 1};
  if (id < last) unmade[JobId{Number(id) + 1}] = last;

  Job& element = jobs_.Add(array.ElementWithId(id));
  jobs_.MarkChanged(array.id);
  jobs_.MarkChanged(id);
  jobs_.Enqueue(element);
  return element;
}

void ArrayController::PassFront(const Job& element) {
  if (!element.element) return;
  Job& array = jobs_.Get(element.element->array);
  if (array.array->front == element.id) MakeFront(array);
}

void ArrayController::MakeFront(Job& array) {
  if (!array.array->unmade.empty())
    array.array->front =
        MakeElement(array, array.array->unmade.begin()->first).id;
}

std::vector<JobId> ArrayController::LiveElements(const Job& array) const {
  std::vector<JobId> ids;
  for (auto job = state_.jobs.upper_bound(array.id);
       job != state_.jobs.end() && job->first <= array.LastId(); ++job) {
    if (!job->second.end_time) ids.push_back(job->first);
  }
  return ids;
}

void ArrayController::CancelArray(Job& array) {
  array.array->cancel_time = state_.now.wall;
  array.array->cancelled += array.array->CountUnmade();
  array.array->unmade.clear();
  for (const JobId id : LiveElements(array)) {
    jobs_.Get(id).dependency_unmet = array.dependency_unmet;
    Cancel(id, *array.CancellationOfElements());
  }
  if (array.array->Ended() == array.spec->array->size()) jobs_.End(array);
}

void ArrayController::CountElement(
    const Job& element, absl::FunctionRef<void(const Job&)> on_first_miss) {
  Job& array = jobs_.Get(element.element->array);
  ArrayProgress& progress = *array.array;
  if (element.State() == JobState::kSucceeded) {
    ++progress.succeeded;
    if (array.spec->IsSweep() && !progress.has_goal) ++progress.without_goal;
  } else if (element.State() == JobState::kCancelled) {
    ++progress.cancelled;
    if (element.stopped_early) ++progress.stopped_early;
  } else if (++progress.failed == 1) {
    progress.first_failure = element.id;
    progress.exit_code = ExitCodeOf(element.attempts.back());
  }
  jobs_.MarkChanged(array.id);
  PassFront(element);
  if (element.State() != JobState::kSucceeded &&
      progress.failed + progress.cancelled == 1)
    on_first_miss(array);
  if (progress.Ended() == array.spec->array->size()) {
    jobs_.End(array);
  } else if (element.State() == JobState::kSucceeded &&
             progress.GivesUpOnGoal()) {
    CancelArray(array);
  }
}

}  // namespace muster::scheduler
