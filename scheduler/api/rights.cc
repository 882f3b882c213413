#include "scheduler/api/rights.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/notify_address.h"
#include "common/jobs/option_table.h"
#include "google/protobuf/util/field_mask_util.h"
#include "scheduler/api/job_calls.h"

namespace muster::scheduler {
namespace {

// A list of what stays, so that a new field is private until it is added.
void KeepOnly(std::string_view fields, google::protobuf::Message& message) {
  google::protobuf::FieldMask mask;
  google::protobuf::util::FieldMaskUtil::FromString(fields, &mask);
  google::protobuf::util::FieldMaskUtil::TrimMessage(mask, &message);
}

}  // namespace

bool MayRead(const Caller& caller, const Dataset& dataset) {
  return dataset.readers.everyone || caller.MayChange(dataset.owner) ||
         std::ranges::any_of(
             dataset.readers.queues,
             [&](const std::string& queue) { return caller.BelongsTo(queue); });
}

Caller OwnerOf(AccessStore& access_store, const Job& job) {
  Caller owner = {.name = job.owner, .is_of_team = access_store.IsTeam()};
  const TeamUser team_user =
      access_store.FindUser(job.owner).value_or(TeamUser());
  owner.is_admin = !owner.is_of_team || team_user.admin();
  owner.account = team_user.account();
  owner.queues = {team_user.queues().begin(), team_user.queues().end()};
  return owner;
}

absl::Status CheckMayRead(Store& store, const Caller& caller, int64_t job) {
  if (caller.is_admin) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Job found, RequireJob(store, job));
  if (MayRead(caller, found)) return absl::OkStatus();
  if (found.spec->message.private_())
    return absl::PermissionDeniedError(
        absl::StrCat("job ", job, " is private, so only ", found.owner,
                     " and admins can read it"));
  return absl::PermissionDeniedError(absl::StrCat(
      "job ", job, " is in the queue ", found.spec->queue, ", and ",
      caller.name, " does not belong to that; an admin can change it with ",
      "`muster users set ", caller.name, " --queues ...`"));
}

absl::Status CheckMayChange(Store& store, const Caller& caller, int64_t job) {
  if (caller.is_admin) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Job found, RequireJob(store, job));
  if (caller.MayChange(found.owner)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("job ", job, " is ", found.owner,
                   "'s, and only they or an admin may change or enter it"));
}

absl::Status CheckBelongs(const Caller& caller, const std::string& queue) {
  if (caller.BelongsTo(queue)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      caller.name, " does not belong to the queue ", Printable(queue), "; ",
      caller.queues.empty()
          ? "ask an admin for one"
          : "give --queue " + absl::StrJoin(caller.queues, " or ")));
}

absl::Status CheckHasFolder(Uploads& uploads, const Caller& caller,
                            const std::string& digest) {
  if (caller.is_admin) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool sent, uploads.HasFolder(caller.name, digest));
  if (sent) return absl::OkStatus();
  for (const std::string& queue : caller.queues) {
    ASSIGN_OR_RETURN(const bool shared,
                     uploads.IsSharedWithQueue(queue, digest));
    if (shared) return absl::OkStatus();
  }
  return absl::NotFoundError(
      absl::StrCat(caller.name, " has not uploaded all of that folder"));
}

void Restrict(const Caller& caller, v1::Job& job) {
  if (caller.MayChange(job.owner())) return;
  if (!job.spec().private_() && caller.BelongsTo(job.spec().queue())) {
    for (auto& [name, value] : *job.mutable_spec()->mutable_env()) {
      if (LooksLikeCredential(name, value)) value = "********";
    }
    for (std::string& address : *job.mutable_spec()->mutable_notify())
      address = WithoutSecretPath(address);
    return;
  }
  // Any other reason may quote a log.
  const bool is_policys =
      job.state() == v1::JOB_STATE_QUEUED && job.attempts().empty();
  if (!is_policys) job.clear_reason();
  std::string visible =
      "id,name,experiment,owner,state,reason,reason_code,exit_code,submit_time,"
      "end_time,attempts,cost,held,array_id,array_index,trial,"
      "schedule.next_time,schedule.last_job,time_limit_is_default,elements."
      "size,elements.waiting,elements.running,"
      "elements.succeeded,elements.failed,elements.cancelled,"
      "elements.last_started_id";
  for (const OptionField& option : OptionFields()) {
    for (const auto* field : {option.field, option.range_end}) {
      if (field != nullptr && option.about->visible_to_all())
        absl::StrAppend(&visible, ",spec.", field->name());
    }
  }
  KeepOnly(visible, job);
  for (v1::Attempt& attempt : *job.mutable_attempts()) {
    KeepOnly(
        "number,tasks,place_time,start_time,end_time,reason_code,exit_code",
        attempt);
    for (v1::Task& task : *attempt.mutable_tasks())
      KeepOnly(
          "node,gpus,cpus,memory_bytes,first_rank,processes,gpu_share,release_"
          "time,price",
          task);
  }
  job.set_restricted(true);
}

}  // namespace muster::scheduler
