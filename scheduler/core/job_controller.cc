#include "scheduler/core/job_controller.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "scheduler/core/account.h"
#include "scheduler/core/attempt_result.h"

namespace muster::scheduler {
namespace {

std::shared_ptr<const JobSpec> WithLabels(JobSpec spec,
                                          const v1::JobSpec& labels) {
  spec.message.set_name(labels.name());
  *spec.message.mutable_tags() = labels.tags();
  spec.message.set_note(labels.note());
  spec.message.set_pin(labels.pin());
  return std::make_shared<const JobSpec>(std::move(spec));
}

}  // namespace

void JobController::Load(std::vector<Job> jobs, JobId last_id) {
  last_job_id_ = last_id;
  for (Job& job : jobs) Adopt(jobs_.Add(std::move(job)));
}

absl::StatusOr<JobId> JobController::Submit(Submission submission) {
  RETURN_IF_ERROR(CheckSubmission(submission));
  return Accept(std::move(submission));
}

absl::StatusOr<std::vector<JobId>> JobController::SubmitAll(
    std::vector<Submission> submissions) {
  for (Submission& submission : submissions) {
    const absl::Status checked = CheckSubmission(submission);
    RETURN_IF_ERROR(submissions.size() > 1
                        ? At(submission.spec.message.name(), checked)
                        : checked);
  }
  std::vector<JobId> ids;
  const auto resolve = [&](auto& link) {
    if (link.job() < 0) link.set_job(Number(ids.at(-link.job() - 1)));
  };
  for (Submission& submission : submissions) {
    v1::JobSpec& spec = submission.spec.message;
    for (v1::Dependency& after : *spec.mutable_after()) resolve(after);
    for (auto& [name, input] : *spec.mutable_inputs()) resolve(input);
    ids.push_back(Accept(std::move(submission)));
  }
  return ids;
}

absl::Status JobController::CheckSubmission(Submission& submission) {
  if (const JobId id{submission.spec.message.scheduled_by()}; id != JobId{}) {
    const Job* schedule = jobs_.FindLive(id);
    if (schedule == nullptr || schedule->hold)
      return absl::FailedPreconditionError("it was held or cancelled");
  }
  const User& owner = accounts_.UserNamed(submission.owner);
  if (owner.unended_jobs >= submission.most_unended)
    return WithDetail(
        absl::ResourceExhaustedError(absl::StrCat(
            owner.name, " has reached the limit of ", submission.most_unended,
            " jobs that wait or run; cancel some, or submit many as one "
            "array")),
        kUserLimit);
  RETURN_IF_ERROR(accounts_.ApplyQueueAndLimits(submission.spec, owner));
  RETURN_IF_ERROR(policy_.Admit(state_, submission.spec, owner));
  return dependencies_.Check(submission);
}

JobId JobController::Accept(Submission submission) {
  if (submission.spec.message.singleton()) {
    for (const JobId namesake : dependencies_.NamesakesOf(submission)) {
      v1::Dependency& after = *submission.spec.message.add_after();
      after.set_job(Number(namesake));
      after.set_condition(v1::Dependency::CONDITION_ANY);
    }
  }
  const JobId id{Number(last_job_id_) + 1};
  Job accepted = {
      .id = id,
      .owner = std::move(submission.owner),
      .request_id = std::move(submission.request_id),
      .spec = std::make_shared<const JobSpec>(std::move(submission.spec)),
      .submit_time = state_.now.wall};
  if (accepted.spec->array) {
    accepted.array.emplace();
    accepted.array->unmade[JobId{Number(id) + 1}] = accepted.LastId();
  }
  Job& job = jobs_.Add(std::move(accepted));
  if (job.spec->message.hold()) job.hold = "held since its submission";
  if (submission.resume_from)
    job.checkpoints.push_back(*std::move(submission.resume_from));
  job.save = std::move(submission.restore);
  job.folder_id = submission.folder_id;
  job.schedule = std::move(submission.schedule);
  last_job_id_ = job.LastId();
  jobs_.MarkChanged(id);
  dependencies_.Await(job, submission);
  if (job.array) arrays_.MakeFront(job);
  jobs_.Enqueue(job);
  return id;
}

absl::Status JobController::Change(JobId id, JobSpec spec) {
  Job* job = jobs_.FindLive(id);
  if (job == nullptr || job->element || job->State() != JobState::kQueued)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(id),
        job == nullptr
            ? " has ended, so only its name, tags, note and pin can be changed"
            : " has started, so only its time limit, name, tags, note and pin "
              "can be changed",
        "; `muster rerun ", Number(id), "` takes the same options"));
  const User& owner = accounts_.UserNamed(job->owner);
  RETURN_IF_ERROR(accounts_.ApplyQueueAndLimits(spec, owner));
  RETURN_IF_ERROR(policy_.Admit(state_, spec, owner));
  const auto shared = std::make_shared<const JobSpec>(std::move(spec));
  std::vector<JobId> ids =
      job->array ? arrays_.LiveElements(*job) : std::vector<JobId>();
  ids.insert(ids.begin(), id);
  for (const JobId each : ids) {
    Job& changed = jobs_.Get(each);
    // Before its first attempt, only its start time makes a job pause.
    const bool waited = state_.waiting.contains(each) ||
                        (changed.attempts.empty() && jobs_.PauseLeft(each));
    if (waited) jobs_.Dequeue(changed);
    const std::shared_ptr<const JobSpec> before = std::exchange(
        changed.spec, each == id ? shared : job->ElementWithId(each).spec);
    if (changed.element && changed.element->was_changed)
      changed.spec = WithLabels(*changed.spec, before->message);
    if (waited) jobs_.Enqueue(changed);
    jobs_.MarkChanged(each);
  }
  return absl::OkStatus();
}

absl::Status JobController::ChangeTimeLimit(JobId id, absl::Duration limit) {
  Job* job = jobs_.FindLive(id);
  if (job == nullptr || job->LiveAttempt() == nullptr ||
      job->State() == JobState::kStopping)
    return absl::FailedPreconditionError(
        absl::StrCat("job ", Number(id),
                     " is stopping, so it is too late to change its "
                     "time limit; `muster rerun ",
                     Number(id), " --resume` goes on with it"));
  JobSpec spec = *job->spec;
  spec.SetTimeLimit(limit);
  RETURN_IF_ERROR(
      accounts_.ApplyQueueAndLimits(spec, accounts_.UserNamed(job->owner)));
  // The array's pin holds for it anyway, and a copy would outlast that.
  if (job->element && !std::exchange(job->element->was_changed, true))
    spec.message.clear_pin();
  job->spec = std::make_shared<const JobSpec>(std::move(spec));
  jobs_.MarkChanged(id);
  attempts_.Refresh(*job);
  return absl::OkStatus();
}

absl::Status JobController::Relabel(Job stored, const v1::JobSpec& labels) {
  arrays_.FindOrMake(stored.id);
  const bool is_in_memory = state_.jobs.contains(stored.id);
  if (!is_in_memory && !stored.end_time)
    return absl::AbortedError("it has ended");
  Job& job = is_in_memory ? jobs_.Get(stored.id) : stored;
  job.spec = WithLabels(*job.spec, labels);
  if (job.element) job.element->was_changed = true;
  is_in_memory ? jobs_.MarkChanged(job.id)
               : jobs_.StoreAgain(std::move(stored));
  return absl::OkStatus();
}

void JobController::SetSchedule(JobId id, Schedule schedule) {
  Job* job = jobs_.FindLive(id);
  if (job == nullptr) return;
  job->schedule = std::move(schedule);
  jobs_.MarkChanged(id);
}

void JobController::Hold(JobId id, std::string hold, bool stop) {
  Job* job = arrays_.FindOrMake(id);
  if (job == nullptr) return;
  job->hold = hold;
  jobs_.MarkChanged(id);
  if (job->array) {
    for (const JobId element : arrays_.LiveElements(*job))
      Hold(element, hold, stop);
  } else if (job->LiveAttempt() == nullptr) {
    jobs_.Dequeue(*job);
    if (job->element && !jobs_.Get(job->element->array).hold)
      arrays_.PassFront(*job);
  } else if (stop) {
    attempts_.Interrupt(*job, {Interruption::Kind::kHeld, std::move(hold)});
  }
}

void JobController::Release(JobId id) {
  Job* job = arrays_.FindOrMake(id);
  if (job == nullptr) return;
  job->hold.reset();
  jobs_.MarkChanged(id);
  if (job->array) {
    for (const JobId element : arrays_.LiveElements(*job)) Release(element);
  } else if (job->LiveAttempt() == nullptr) {
    jobs_.EndPause(*job);
  }
}

void JobController::Adopt(const Job& job) {
  if (job.array) sweeps_.SetDeadline(job);
  if (job.LiveAttempt() != nullptr) return attempts_.Adopt(job);
  const absl::Duration waited = state_.now.Since(
      job.attempts.empty() ? job.submit_time : *job.attempts.back().end_time);
  // Since when such a job has been free to start is not stored.
  const bool was_kept_back =
      job.attempts.empty() && (job.element || job.spec->message.hold() ||
                               !job.spec->message.after().empty());
  jobs_.Enqueue(job, BackoffOf(job) - waited,
                was_kept_back ? absl::ZeroDuration() : waited);
}

// From a list, since a chain of dependencies may be deeper than the stack.
void JobController::AnnounceEndings() {
  while (const Job* job = jobs_.TakeStart()) dependencies_.NoteStart(*job);
  while (const Job* job = jobs_.TakeEnding()) {
    if (job->element)
      arrays_.CountElement(
          *job, [&](const Job& array) { dependencies_.NoteMiss(array); });
    if (job->array) {
      accounts_.CloseArray(job->id);
      sweeps_.ClearDeadline(*job);
    }
    dependencies_.NoteEnding(*job);
  }
}

}  // namespace muster::scheduler
