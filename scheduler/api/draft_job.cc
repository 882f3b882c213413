// JobService.DraftJob: what each client would otherwise work out for itself.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/params.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/command.h"
#include "common/jobs/input_source.h"
#include "common/jobs/option_table.h"
#include "common/jobs/packages.h"
#include "common/jobs/param_spec.h"
#include "common/options/command_line.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/rights.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {
namespace {

// Their values are not the caller's to have, so the caller's own stand in.
absl::Status ReplaceOthersSecrets(Catalog& catalog, const Job& old,
                                  v1::JobSpec& spec) {
  if (!old.spec->own_secrets.empty()) {
    ASSIGN_OR_RETURN(const OwnSecrets secrets,
                     LoadOwnSecrets(catalog, old.spec->own_secrets));
    if (!secrets.attachment().empty() && !old.spec->message.mpi())
      return absl::PermissionDeniedError(absl::StrCat(
          "job ", Number(old.id), " ran with ", old.owner,
          "'s environment, which is secret; submit its script yourself"));
  }
  for (const std::string& name : old.spec->message.own_secret_names())
    spec.add_secrets(name);
  for (const auto& [name, value] : old.spec->message.env()) {
    if (!LooksLikeCredential(name, value)) continue;
    spec.mutable_env()->erase(name);
    spec.add_secrets(name);
  }
  return absl::OkStatus();
}

// The old job's spec, less what was true of that submission alone.
absl::StatusOr<v1::DraftJobResponse> DraftLike(Store& store, Catalog& catalog,
                                               const Caller& caller,
                                               int64_t id) {
  RETURN_IF_ERROR(CheckMayRead(store, caller, id));
  ASSIGN_OR_RETURN(const Job old, RequireJob(store, id));
  if (old.spec->message.interactive())
    return absl::InvalidArgumentError(
        absl::StrCat("job ", id,
                     " was a shell, which needs a terminal; open another with "
                     "`muster shell`"));
  v1::DraftJobResponse draft;
  v1::JobSpec& spec = *draft.mutable_spec() = old.spec->message;
  if (old.spec->time_limit_is_default) spec.clear_time_limit();
  spec.clear_hold();
  spec.clear_begin_time();
  spec.clear_resume_from();
  spec.clear_resume_checkpoint();
  spec.clear_note();
  // Its name and tags are to go on finding the run that was kept.
  if (spec.pin() && !old.schedule) {
    spec.clear_tags();
    if (spec.name().size() < 200) spec.mutable_name()->append("-again");
  }
  spec.clear_pin();
  spec.clear_every();
  spec.clear_time_zone();
  spec.clear_scheduled_by();
  if (old.dependency_unmet) spec.clear_after();
  // Submitting adds these again, for the inputs that it then has.
  const auto is_for_input = [&](const v1::Dependency& after) {
    return after.condition() == v1::Dependency::CONDITION_SUCCESS &&
           std::ranges::any_of(old.spec->message.inputs(),
                               [&](const auto& input) {
                                 return input.second.job() == after.job();
                               });
  };
  auto& after = *spec.mutable_after();
  after.erase(std::remove_if(after.begin(), after.end(), is_for_input),
              after.end());
  if (old.element)
    spec.set_array(old.element->is_trial ? ""
                                         : absl::StrCat(old.element->index));
  const bool has_started =
      old.array ? old.array->start_time.has_value() : !old.attempts.empty();
  if (has_started && (!spec.image().empty() || !spec.conda_text().empty()))
    spec.set_environment_from(
        Number(old.element ? old.element->array : old.id));
  if (old.owner != caller.name) {
    RETURN_IF_ERROR(ReplaceOthersSecrets(catalog, old, spec));
    spec.clear_notify();
    spec.clear_notify_on();
  } else if (!old.spec->own_secrets.empty()) {
    spec.set_own_secrets_from(id);
    *draft.mutable_secret_files() =
        LoadOwnSecrets(catalog, old.spec->own_secrets)
            .value_or(OwnSecrets())
            .file_names();
  }
  return draft;
}

absl::Status ApplyOptions(const v1::DraftJobRequest& request,
                          v1::JobSpec& spec) {
  const JobNames jobs(request.ids_by_name().begin(),
                      request.ids_by_name().end());
  const std::vector<Option> options = SpecOptions(spec, jobs);
  const auto name_of = [](const v1::DraftJobRequest::Option& given) {
    return absl::StrReplaceAll(given.name(), {{"_", "-"}});
  };
  for (const auto& given : request.options())
    ClearReplacedLists(name_of(given), spec);
  for (const auto& given : request.options()) {
    const std::string name = name_of(given);
    const auto option = std::ranges::find(options, name, &Option::name);
    RETURN_IF_ERROR(AtField(
        Printable(given.name().substr(0, 80)),
        option == options.end()
            ? absl::InvalidArgumentError(
                  "there is no such option; `muster submit --help` lists them")
            : option->set(given.value())));
    if (name == "image") spec.clear_environment_from();
    // In place of the stored secret that a rerun of another's job would take.
    if (name == "env" && request.rerun_of() != 0) {
      auto& secrets = *spec.mutable_secrets();
      secrets.erase(
          std::remove(secrets.begin(), secrets.end(),
                      given.value().substr(0, given.value().find('='))),
          secrets.end());
    }
  }
  // The submitter's environment would only get in the way of the job's own.
  if (BringsEnvironment(spec)) spec.clear_python_environment();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::DraftJobResponse> DraftJob(
    Store& store, Catalog& catalog, const Caller& caller,
    const v1::DraftJobRequest& request) {
  v1::DraftJobResponse response;
  *response.mutable_spec() = request.spec();
  const int64_t old = request.rerun_of();
  if (old != 0) {
    ASSIGN_OR_RETURN(response, DraftLike(store, catalog, caller, old));
  }
  v1::JobSpec& spec = *response.mutable_spec();
  if (old != 0 && (request.resume() || !request.checkpoint().empty())) {
    spec.set_resume_from(old);
    spec.set_resume_checkpoint(request.checkpoint());
    spec.clear_start_over();
  }
  const Params params_before(spec.params().begin(), spec.params().end());
  std::vector<std::string> words =
      request.command_line().empty()
          ? std::vector(request.command().begin(), request.command().end())
          : CommandOfLine(request.command_line());
  if (!words.empty() && old != 0) {
    RETURN_IF_ERROR(WithDetail(ChangeCommand(old, std::move(words), spec),
                               kInvalidValue, "command"));
  } else if (!words.empty()) {
    spec.mutable_command()->Assign(words.begin(), words.end());
  }
  RETURN_IF_ERROR(ApplyOptions(request, spec));
  if (old == 0) return response;
  for (const auto& [name, value] :
       Params(spec.params().begin(), spec.params().end())) {
    const auto before = params_before.find(name);
    if (before != params_before.end() && before->second == value) continue;
    // The command may have the old value spelt out.
    if (before != params_before.end()) PassParam(name, before->second, spec);
    if (std::string note = NoteOfUnused(name, spec); !note.empty())
      response.add_notes(std::move(note));
  }
  return response;
}

}  // namespace muster::scheduler
