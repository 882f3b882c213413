// JobService.UpdateJob.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/jobs/job_spec.h"
#include "common/jobs/option_table.h"
#include "common/jobs/timetable.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/update_mask.h"
#include "scheduler/api/waiting.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

using google::protobuf::FieldMask;

// They change nothing that a job does, so any job can have new ones.
std::vector<std::string_view> LabelFields() {
  return {"name", "tags", "note", "pin"};
}

std::vector<std::string_view> ChangeableFields() {
  std::vector<std::string_view> names;
  for (const OptionField& option : OptionFields()) {
    if (!option.about->changeable()) continue;
    names.push_back(option.field->name());
    if (option.range_end != nullptr) names.push_back(option.range_end->name());
  }
  return names;
}

// Only those fields count in the result, and they have been checked.
absl::StatusOr<v1::JobSpec> NewLabels(const Job& job, const v1::JobSpec& wanted,
                                      const FieldMask& mask) {
  const v1::JobSpec& old = job.spec->message;
  v1::JobSpec labels;
  *labels.mutable_command() = old.command();
  labels.set_name(old.name());
  *labels.mutable_tags() = old.tags();
  labels.set_note(old.note());
  // An array's pin holds for its elements anyway, and a copy would outlast it.
  labels.set_pin(old.pin() && (!job.element || job.element->was_changed));
  RETURN_IF_ERROR(ApplyChange(wanted, mask, LabelFields(), labels));
  RETURN_IF_ERROR(CompleteJobSpec(labels));
  return labels;
}

absl::Status Relabel(const JobStorage& storage, Engine& engine, int64_t id,
                     const v1::JobSpec& wanted, const FieldMask& mask) {
  // The core does not have a job that has ended, so its row is read here.
  static absl::NoDestructor<absl::Mutex> one_at_a_time;
  const absl::MutexLock lock(*one_at_a_time);
  const JobFiles::CollectionGuard collection_guard(storage.files);
  while (true) {
    ASSIGN_OR_RETURN(const Job job, RequireJob(storage.store, id));
    ASSIGN_OR_RETURN(const v1::JobSpec labels, NewLabels(job, wanted, mask));
    if (labels.pin() && !job.spec->message.pin())
      RETURN_IF_ERROR(At("it is too late for a pin",
                         CheckNotExpired(storage.store, storage.catalog, job)));
    absl::Status status = engine.Call(
        [&](Cluster& cluster) { return cluster.jobs().Relabel(job, labels); });
    if (!absl::IsAborted(status)) return status;
  }
}

absl::Status ChangeTimeLimit(Engine& engine, const Job& stored,
                             const v1::JobSpec& wanted, const FieldMask& mask) {
  v1::JobSpec spec = stored.spec->message;
  RETURN_IF_ERROR(ApplyChange(wanted, mask, {"time_limit"}, spec));
  RETURN_IF_ERROR(CompleteJobSpec(spec));
  return engine.Call([&](Cluster& cluster) {
    return cluster.jobs().ChangeTimeLimit(stored.id,
                                          FromMessage(spec.time_limit()));
  });
}

// Moves a schedule's next time, if it has been given another `begin_time`.
absl::Status FollowBeginTime(Cluster& cluster, JobId id,
                             const v1::JobSpec& old) {
  const Job& job = cluster.state().jobs.at(id);
  const v1::JobSpec& spec = job.spec->message;
  const absl::Time begin = FromMessage(spec.begin_time());
  if (!job.schedule || begin == FromMessage(old.begin_time()))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Timetable times,
                   Timetable::Parse(spec.every(), spec.time_zone()));
  Schedule schedule = *job.schedule;
  schedule.next_time = times.First(begin, cluster.now());
  cluster.jobs().SetSchedule(id, std::move(schedule));
  return absl::OkStatus();
}

absl::Status ChangeRequest(AccessStore& access_store, Engine& engine,
                           const Caller& caller, const Job& stored,
                           const v1::JobSpec& wanted, const FieldMask& mask) {
  if (stored.LiveAttempt() != nullptr && mask.paths_size() == 1 &&
      mask.paths(0) == "time_limit")
    return ChangeTimeLimit(engine, stored, wanted, mask);
  if (stored.element)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(stored.id), " is an element; change its array, job ",
        Number(stored.element->array)));
  return engine.Call([&](Cluster& cluster) {
    const std::shared_ptr<const JobSpec> old =
        FindLiveJob(cluster, stored.id).value_or(stored).spec;
    v1::JobSpec spec = old->message;
    if (old->time_limit_is_default) spec.clear_time_limit();
    RETURN_IF_ERROR(ApplyChange(wanted, mask, ChangeableFields(), spec));
    if (mask.paths().empty())
      RETURN_IF_ERROR(CheckNothingIsDropped(wanted, spec));
    RETURN_IF_ERROR(CompleteJobSpec(spec));
    if (spec.queue() != old->queue)
      RETURN_IF_ERROR(CheckBelongs(caller, spec.queue()));
    const std::optional<TeamUser> owner = access_store.FindUser(stored.owner);
    JobSpec changed = JobSpec::Of(
        std::move(spec), owner ? owner->account() : old->demand.account);
    changed.own_secrets = old->own_secrets;
    RETURN_IF_ERROR(cluster.jobs().Change(stored.id, std::move(changed)));
    return FollowBeginTime(cluster, stored.id, old->message);
  });
}

}  // namespace

absl::StatusOr<v1::UpdateJobResponse> UpdateJob(
    const JobStorage& storage, Engine& engine, const Caller& caller,
    const v1::UpdateJobRequest& request) {
  ASSIGN_OR_RETURN(const Job stored, RequireJob(storage.store, request.id()));
  const v1::JobSpec& wanted = request.spec();
  const auto is_label = [](std::string_view name) {
    return std::ranges::count(LabelFields(), name) > 0;
  };
  FieldMask labels;
  FieldMask others;
  for (const std::string& path : request.update_mask().paths())
    (is_label(path) ? labels : others).add_paths(path);
  std::vector<const google::protobuf::FieldDescriptor*> given;
  v1::JobSpec::GetReflection()->ListFields(wanted, &given);
  if (request.update_mask().paths().empty() &&
      std::ranges::all_of(given, is_label,
                          &google::protobuf::FieldDescriptor::name)) {
    for (const auto* field : given) labels.add_paths(field->name());
  }
  const bool has_labels = !labels.paths().empty();
  if (has_labels) RETURN_IF_ERROR(NewLabels(stored, wanted, labels).status());
  if (!has_labels || !others.paths().empty())
    RETURN_IF_ERROR(ChangeRequest(storage.access_store, engine, caller, stored,
                                  wanted, others));
  if (has_labels)
    RETURN_IF_ERROR(Relabel(storage, engine, request.id(), wanted, labels));
  v1::UpdateJobResponse response;
  ASSIGN_OR_RETURN(*response.mutable_job(),
                   ShowJob(storage.store, engine, request.id()));
  return response;
}

}  // namespace muster::scheduler
