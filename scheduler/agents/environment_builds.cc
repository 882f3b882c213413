#include "scheduler/agents/environment_builds.h"

#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/files/digest.h"
#include "scheduler/agents/messages.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {

absl::StatusOr<wire::ShareEnvironmentResponse> EnvironmentBuilds::Share(
    const Job& job, const wire::ShareEnvironmentRequest& request) {
  // No user runs what another has built.
  const std::string name =
      kEnvironmentPrefix +
      DigestOf(absl::StrCat(job.owner, "\n", request.key()));
  const TaskId task = FromWire(request.task());
  wire::ShareEnvironmentResponse response;
  const absl::MutexLock lock(mutex_);
  if (request.has_digest()) {
    // Only the task that was told to may say what others will run.
    if (const auto builder = builders_.find(name);
        builder == builders_.end() || builder->second != task)
      return absl::FailedPreconditionError(
          "the scheduler did not expect it from this task");
    builders_.erase(name);
    if (!request.digest().empty())
      RETURN_IF_ERROR(Store(job, name, request.digest()));
    return response;
  }
  ASSIGN_OR_RETURN(const std::optional<std::string> built,
                   storage_.catalog.FindProperty({}, name));
  if (const std::string digest =
          built.value_or("").substr(0, built.value_or("").find(' '));
      built && storage_.files.ClaimFolder(digest).ok()) {
    storage_.files.holds().AddFolder(Holds::OfJob(job.id), digest);
    tracker_.Grant(job.id, digest);
    response.set_digest(digest);
    RETURN_IF_ERROR(NoteUsed(name, digest));
    return response;
  }
  std::erase_if(builders_, [&](const auto& builder) {
    return NodeOfBuilder(builder.second).empty();
  });
  if (!tracker_.HasTwin(job.FindTask(task)->allocation.node)) return response;
  const TaskId builder = builders_.emplace(name, task).first->second;
  response.set_is_wanted(builder == task);
  if (builder != task) response.set_builder(NodeOfBuilder(builder));
  return response;
}

absl::Status EnvironmentBuilds::Store(const Job& job, const std::string& name,
                                      const std::string& digest) {
  const JobFiles::CollectionGuard collection_guard(storage_.files);
  RETURN_IF_ERROR(storage_.saves.ReadUploaded(job.id, digest).status());
  RETURN_IF_ERROR(storage_.files.ClaimFolder(digest).status());
  return NoteUsed(name, digest);
}

absl::Status EnvironmentBuilds::NoteUsed(const std::string& name,
                                         const std::string& digest) {
  return storage_.catalog.PutProperty(
      {{}, name, absl::StrCat(digest, " ", absl::ToUnixSeconds(absl::Now()))});
}

std::string EnvironmentBuilds::NodeOfBuilder(TaskId id) {
  const std::shared_ptr<const Job> job =
      running_.Find(id.job).value_or(nullptr);
  if (job == nullptr || !job->HasLiveTask(id)) return "";
  const Task& task = *job->FindTask(id);
  return task.status.phase < Phase::kReady ? task.allocation.node : "";
}

}  // namespace muster::scheduler
