// The calls that accept jobs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/blob_reader.h"
#include "common/files/entries.h"
#include "common/jobs/conditions.h"
#include "common/jobs/job_spec.h"
#include "common/jobs/notify_address.h"
#include "common/jobs/timetable.h"
#include "common/rpc/time_messages.h"
#include "common/s3/s3.h"
#include "scheduler/api/datasets.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_secrets.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/waiting.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/engine/engine.h"
#include "scheduler/messages/request_messages.h"
#include "scheduler/retention/stored_job.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

absl::Status PrepareResume(Store& store, Catalog& catalog, int64_t id,
                           const std::string& name, Submission& submission) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(store, id));
  RETURN_IF_ERROR(CheckNotExpired(store, catalog, job));
  // A live job drops its old saves.
  if (!job.end_time)
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id,
                     " has not ended, so its files may yet change; wait "
                     "for it, or `muster cancel ",
                     id, "`"));
  if (job.checkpoints.empty() && (!job.save || !name.empty()))
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id, " committed no checkpoint",
                     job.save ? "; --resume alone starts from its saved files"
                              : ", and has no saved files; without --resume it "
                                "starts from the beginning"));
  submission.folder_id = job.FolderId();
  // The files of a later time would not go with an earlier checkpoint.
  if (job.save && (name.empty() || name == job.checkpoints.back().name)) {
    submission.restore = job.save;
    submission.restore->is_guess = false;  // There is no save before it.
  }
  std::vector<std::string> names;
  for (const Checkpoint& checkpoint : std::views::reverse(job.checkpoints)) {
    if (name.empty() || checkpoint.name == name) {
      submission.resume_from = checkpoint;
      return absl::OkStatus();
    }
    names.push_back(checkpoint.name);
  }
  if (name.empty()) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat(
      "job ", id, " has no checkpoint '", Printable(name.substr(0, 200)),
      "'; it has ", ListSome(names, names.size())));
}

// For a job that resumes another user's.
absl::Status CheckHoldsNoSecret(const BlobReader& blobs,
                                const Submission& submission) {
  std::vector<std::pair<JobId, std::string>> manifests;
  if (const std::optional<Checkpoint>& checkpoint = submission.resume_from) {
    manifests.emplace_back(checkpoint->task.job, checkpoint->digest);
    for (const std::string& part : checkpoint->parts)
      manifests.emplace_back(checkpoint->task.job, part);
  }
  if (const std::optional<Save>& save = submission.restore) {
    for (const std::string& part : save->parts)
      manifests.emplace_back(save->job, part);
  }
  for (const auto& [job, digest] : manifests) {
    ASSIGN_OR_RETURN(const Entries entries, ReadEntries(blobs, digest));
    for (const auto& [path, entry] : entries) {
      if (entry.holds_secret())
        return absl::PermissionDeniedError(absl::StrCat(
            "job ", Number(job), " wrote a secret into '", Printable(path),
            "', so only its owner can resume it; --input NAME=job:",
            Number(job), " gives you its other files"));
    }
  }
  return absl::OkStatus();
}

// Has the input name the job's files as they are now, and not the job.
absl::Status TakeLastSave(const JobStorage& storage, const Caller& caller,
                          v1::Input& input) {
  const int64_t id = input.job();
  RETURN_IF_ERROR(CheckMayRead(storage.store, caller, id));
  ASSIGN_OR_RETURN(const Job job,
                   RequireProducer(storage.store, storage.best_trials, id));
  RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
  if (!job.end_time && !job.save)
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id, " has saved no files yet; `muster ls ", id,
                     "` shows when it has"));
  ASSIGN_OR_RETURN(
      const std::string digest,
      OutputsAsInput(storage, id, input.job_path(), caller.name, caller.name));
  input.Clear();
  input.set_digest(digest);
  return absl::OkStatus();
}

// What a request names and the scheduler lacks is the request's fault.
absl::Status AsInvalid(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsOutOfRange(status)
             ? absl::InvalidArgumentError(status.message())
             : status;
}

absl::Status CheckEarlier(int64_t id, std::span<const Submission> earlier) {
  if (id >= -std::ssize(earlier)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      id, " is no job's id, nor an earlier job of the same pipeline"));
}

absl::Status ClaimOutputs(const JobStorage& storage, JobId id) {
  ASSIGN_OR_RETURN(
      const Job job,
      RequireProducer(storage.store, storage.best_trials, Number(id)));
  for (const Attempt& attempt : job.attempts) {
    for (const Task& task : attempt.tasks) {
      if (!task.status.outputs_digest.empty())
        RETURN_IF_ERROR(
            storage.files.ClaimFolder(task.status.outputs_digest).status());
    }
  }
  return absl::OkStatus();
}

enum class Origin : uint8_t { kUpload, kDataset, kBucket };

absl::StatusOr<FolderSize> ClaimBrought(const JobStorage& storage,
                                        const Caller& caller, Origin origin,
                                        const std::string& digest,
                                        std::string_view remedy) {
  const absl::Status has = origin == Origin::kUpload
                               ? CheckHasFolder(storage.uploads, caller, digest)
                               : absl::OkStatus();
  absl::StatusOr<FolderSize> size =
      has.ok() ? storage.files.TakeFolder(caller.connection, digest) : has;
  // The nodes' caches keep a bucket's objects for the user who listed them.
  if (size.ok() && origin != Origin::kDataset &&
      size->bucket_owner != (origin == Origin::kBucket
                                 ? std::optional(caller.name)
                                 : std::nullopt))
    size = absl::NotFoundError(
        absl::StrCat(caller.name, " has not listed that bucket"));
  if (!absl::IsNotFound(size.status())) return size;
  return absl::NotFoundError(
      absl::StrCat(size.status().message(),
                   ", or it has expired, or was removed or lost; ", remedy));
}

absl::Status CheckSource(const JobStorage& storage, const Caller& caller,
                         const v1::Input& input,
                         std::span<const Submission> earlier) {
  RETURN_IF_ERROR(CheckEarlier(input.job(), earlier));
  std::optional<Job> job;
  if (input.job() > 0) {
    ASSIGN_OR_RETURN(job, RequireJob(storage.store, input.job()));
  }
  const JobSpec& source = job ? *job->spec : earlier[-input.job() - 1].spec;
  if (source.array && !source.IsSweep() && !(job && job->element))
    return absl::InvalidArgumentError(
        absl::StrCat("'", source.message.name(),
                     "' is an array, which has no outputs of its own; name one "
                     "of its elements"));
  if (!job) return absl::OkStatus();
  // An expired job's outputs are still here if another job has kept them.
  const absl::Status kept =
      CheckNotExpired(storage.store, storage.catalog, *job);
  if (kept.ok() && job->State() != JobState::kSucceeded)
    return absl::OkStatus();
  // A slip of the hand is better found now than on a node.
  const absl::StatusOr<std::string> digest =
      OutputsAsInput(storage, input.job(), input.job_path(), caller.name);
  if (kept.ok()) return digest.status();
  return digest.ok() && ClaimOutputs(storage, JobId{input.job()}).ok()
             ? absl::OkStatus()
             : kept;
}

// A rerun names the content too, and may do so of a version that was removed.
bool IsRerun(const v1::Input& input) {
  return input.version() != 0 &&
         (!input.digest().empty() || !input.node_path().empty());
}

// Pins a data set's version, and makes sure that the input can be staged.
absl::Status ResolveInput(const JobStorage& storage, const Caller& caller,
                          v1::Input& input,
                          std::span<const Submission> earlier) {
  if (!input.dataset().empty()) {
    ASSIGN_OR_RETURN(
        const Dataset dataset,
        RequireDataset(storage.catalog, caller, input.dataset(),
                       input.version(), /*or_removed=*/IsRerun(input)));
    input.set_version(dataset.version);
    input.set_digest(dataset.digest);
    input.set_node_path(dataset.node_path);
    input.set_bucket_url(dataset.bucket_url);
  }
  const std::array sources = {!input.digest().empty(),
                              !input.node_path().empty(), input.job() != 0};
  if (std::ranges::count(sources, true) != 1)
    return absl::InvalidArgumentError(
        "give one of digest, dataset, node_path, job and bucket_url");
  input.set_size_bytes(0);
  if (input.job() > 0)
    RETURN_IF_ERROR(CheckMayRead(storage.store, caller, input.job()));
  if (input.job() != 0) return CheckSource(storage, caller, input, earlier);
  if (input.digest().empty()) return absl::OkStatus();
  const std::string remedy =
      input.dataset().empty()
          ? "send it again, which a rerun does with --input"
          : absl::StrCat("add the folder of ", input.dataset(), "@",
                         input.version(), " again, or give another --input");
  Origin origin =
      input.bucket_url().empty() ? Origin::kUpload : Origin::kBucket;
  if (!input.dataset().empty()) origin = Origin::kDataset;
  ASSIGN_OR_RETURN(const FolderSize size, ClaimBrought(storage, caller, origin,
                                                       input.digest(), remedy));
  input.set_size_bytes(size.bytes);
  return absl::OkStatus();
}

// Lists the bucket that an input names, or makes sure that the caller can read
// one that has been listed. Other faults are left to ResolveInput.
absl::Status ConsultBucket(const JobStorage& storage, const Caller& caller,
                           v1::Input& input) {
  if (!input.dataset().empty()) {
    const absl::StatusOr<Dataset> dataset = RequireDataset(
        storage.catalog, caller, input.dataset(), input.version(),
        /*or_removed=*/IsRerun(input));
    return dataset.ok() && !dataset->bucket_url.empty()
               ? storage.buckets.CheckAccess(caller.name, dataset->digest)
               : absl::OkStatus();
  }
  if (input.bucket_url().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(input.bucket_url()));
  if (!input.digest().empty())
    return storage.buckets.CheckAccess(caller.name, input.digest());
  ASSIGN_OR_RETURN(*input.mutable_digest(), storage.buckets.Pin(caller, url));
  return absl::OkStatus();
}

absl::Status CheckSecretsAreSet(AccessStore& access_store, const Caller& caller,
                                const v1::JobSpec& spec) {
  for (const std::string& name : spec.secrets()) {
    if (!access_store.FindSecret(caller.name, name))
      return InvalidField(
          "secret", caller.name, " has no secret ", name,
          "; export it before you submit, give --secret-file, or "
          "run `muster secrets set ",
          name, "`");
  }
  return absl::OkStatus();
}

absl::Status CheckCanNotify(const SubmitRules& rules, const v1::JobSpec& spec) {
  for (const std::string& address : spec.notify()) {
    if (!IsWebhook(address)) {
      if (rules.sends_mail) continue;
      return InvalidField(
          "notify",
          "this cluster sends no mail; an admin can name a mail "
          "server with the scheduler's setting `smtp`");
    }
    const std::string host = absl::AsciiStrToLower(HostOfWebhook(address));
    if (std::ranges::count(rules.webhook_hosts, host) == 0)
      return InvalidField("notify", "this cluster does not post to ",
                          Printable(host),
                          rules.webhook_hosts.empty() ? "" : ", only to ",
                          ListSome(rules.webhook_hosts, 10),
                          "; an admin can allow it with the scheduler's "
                          "setting `notify_hosts`");
  }
  return absl::OkStatus();
}

// For a Dependency or an Input.
template <typename Link>
absl::Status ResolveJobName(Store& store, const Caller& caller,
                            std::string_view option, Link& link) {
  if (link.job_name().empty()) return absl::OkStatus();
  const absl::StatusOr<JobId> id =
      FindJobByName(store, caller, link.job_name());
  RETURN_IF_ERROR(AtField(option, AsInvalid(id.status())));
  link.set_job(Number(*id));
  link.clear_job_name();
  return absl::OkStatus();
}

// Each job of a schedule takes what its inputs then hold.
absl::Status MakeSchedule(const v1::JobSpec& wanted, Submission& submission) {
  for (auto& [name, input] : *submission.spec.message.mutable_inputs()) {
    const v1::Input& given = wanted.inputs().at(name);
    if (given.now() || !given.dataset().empty()) input = given;
    if (!input.bucket_url().empty()) input.clear_digest();
  }
  ASSIGN_OR_RETURN(const Timetable times,
                   Timetable::Parse(wanted.every(), wanted.time_zone()));
  const absl::Time now = absl::Now();
  const absl::Time begin = FromMessage(wanted.begin_time());
  submission.schedule = {.next_time = times.First(begin, now)};
  return absl::OkStatus();
}

// What is closed in a job's files stays closed in the jobs that take them.
void InheritPrivacy(const JobStorage& storage, const Caller& caller,
                    const v1::JobSpec& wanted,
                    std::span<const Submission> earlier, v1::JobSpec& spec,
                    std::optional<OwnSecrets>& secrets) {
  std::set<int64_t> sources = {wanted.resume_from()};
  for (const auto& [name, input] : wanted.inputs()) sources.insert(input.job());
  const auto inherit = [&](const JobSpec& source, const std::string& owner) {
    if (source.message.private_()) spec.set_private_(true);
    // Others are not given the files that hold them.
    if (owner == caller.name)
      InheritMasks(storage.catalog, storage.access_store, caller, source,
                   secrets);
  };
  for (const int64_t id : sources) {
    if (id < 0) inherit(earlier[-id - 1].spec, caller.name);
    if (id <= 0) continue;
    if (const absl::StatusOr<Job> job = RequireJob(storage.store, id); job.ok())
      inherit(*job->spec, job->owner);
  }
}

absl::StatusOr<Submission> Prepare(const JobStorage& storage,
                                   const SubmitRules& rules,
                                   const Caller& caller, v1::JobSpec wanted,
                                   std::span<const Submission> earlier) {
  if (wanted.queue().empty() && !caller.BelongsTo(kDefaultQueue) &&
      caller.queues.size() == 1)
    wanted.set_queue(*caller.queues.begin());
  ASSIGN_OR_RETURN(
      std::optional<OwnSecrets> secrets,
      TakeOwnSecrets(storage.store, storage.catalog, caller, wanted));
  for (v1::Dependency& after : *wanted.mutable_after())
    RETURN_IF_ERROR(ResolveJobName(storage.store, caller, "after", after));
  for (auto& [name, input] : *wanted.mutable_inputs())
    RETURN_IF_ERROR(ResolveJobName(storage.store, caller, "input", input));
  RETURN_IF_ERROR(CompleteJobSpec(wanted));
  RETURN_IF_ERROR(CheckCanNotify(rules, wanted));
  RETURN_IF_ERROR(
      WithDetail(CheckBelongs(caller, wanted.queue()), kInvalidValue, "queue"));
  RETURN_IF_ERROR(CheckSecretsAreSet(storage.access_store, caller, wanted));
  if (!wanted.code_digest().empty())
    RETURN_IF_ERROR(At(
        "the job's code",
        WithDetail(
            AsInvalid(ClaimBrought(
                          storage, caller, Origin::kUpload,
                          wanted.code_digest(),
                          "send it again, which a rerun does with --fresh-code")
                          .status()),
            kInvalidValue, "code")));
  v1::JobSpec message = wanted;
  message.DiscardUnknownFields();
  for (auto& [name, input] : *message.mutable_inputs()) {
    absl::Status resolved;
    if (input.now()) resolved = TakeLastSave(storage, caller, input);
    if (resolved.ok()) resolved = ResolveInput(storage, caller, input, earlier);
    RETURN_IF_ERROR(WithDetail(AsInvalid(At("the input " + name, resolved)),
                               kInvalidValue, "input"));
  }
  Submission submission = {.spec =
                               JobSpec::Of(std::move(message), caller.account)};
  v1::JobSpec& spec = submission.spec.message;
  for (const v1::Dependency& after : spec.after())
    RETURN_IF_ERROR(AtField("after", CheckEarlier(after.job(), earlier)));
  // Only a record, and so no reason to refuse the job.
  if (const std::string& packages = spec.provenance().packages_digest();
      !storage.files.blobs().Claim(packages) ||
      !(caller.is_admin ||
        storage.uploads.Has(caller.name, packages).value_or(false)))
    spec.mutable_provenance()->clear_packages_digest();
  storage.files.holds().Release(caller.connection,
                                {&spec.provenance().packages_digest(), 1});
  if (wanted.resume_from() != 0) {
    RETURN_IF_ERROR(CheckMayRead(storage.store, caller, wanted.resume_from()));
    RETURN_IF_ERROR(PrepareResume(storage.store, storage.catalog,
                                  wanted.resume_from(),
                                  wanted.resume_checkpoint(), submission));
    if (!CheckMayChange(storage.store, caller, wanted.resume_from()).ok())
      RETURN_IF_ERROR(CheckHoldsNoSecret(storage.files.blobs(), submission));
  }
  if (wanted.environment_from() != 0 &&
      !CheckMayRead(storage.store, caller, wanted.environment_from()).ok())
    spec.clear_environment_from();
  InheritPrivacy(storage, caller, wanted, earlier, spec, secrets);
  if (!wanted.every().empty())
    RETURN_IF_ERROR(MakeSchedule(wanted, submission));
  if (secrets) {
    ASSIGN_OR_RETURN(submission.spec.own_secrets,
                     StoreOwnSecrets(storage.catalog, caller.name, *secrets));
  }
  return submission;
}

// The core forgets a job that has ended, so it is told of those.
absl::Status AddEndings(Store& store, Submission& submission) {
  for (const v1::Dependency& after : submission.spec.message.after()) {
    if (after.job() < 0) continue;
    const absl::StatusOr<Job> job = RequireJob(store, after.job());
    const char* option = NamesOf(after.condition()).option;
    RETURN_IF_ERROR(AtField(option, AsInvalid(job.status())));
    RETURN_IF_ERROR(AtField(option, CheckNotSchedule(*job)));
    if (job->end_time) submission.endings[job->id] = job->State();
    if (after.condition() != v1::Dependency::CONDITION_EACH || !job->array)
      continue;
    std::map<int, JobState>& elements = submission.element_endings[job->id];
    RETURN_IF_ERROR(ForEachElement(store, *job, [&](const Job& element) {
      if (element.end_time) elements[element.element->index] = element.State();
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

// Returns the jobs as they were when they were committed.
absl::StatusOr<std::vector<v1::Job>> SubmitAndShow(
    Store& store, Engine& engine, std::vector<Submission> submissions) {
  std::vector<v1::Job> jobs;
  ASSIGN_OR_RETURN(
      const std::vector<JobId> ids,
      engine.SubmitAll(std::move(submissions),
                       [&](const Cluster& cluster, JobId id) {
                         v1::Job& shown = jobs.emplace_back();
                         const auto job = cluster.state().jobs.find(id);
                         if (job != cluster.state().jobs.end())
                           AddLiveStatus(cluster, shown = ToApi(job->second));
                       }));
  for (size_t i = 0; i < ids.size(); ++i) {
    if (jobs[i].id() != 0) continue;
    // The request is a repeated one, and its job has ended since.
    ASSIGN_OR_RETURN(jobs[i], ShowJob(store, engine, Number(ids[i])));
  }
  return jobs;
}

absl::StatusOr<std::vector<v1::Job>> SubmitSpecs(
    const JobStorage& storage, Engine& engine, const SubmitRules& rules,
    const Caller& caller, std::span<const v1::JobSpec* const> specs,
    const std::string& request_id) {
  if (request_id.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "request_id: is longer than ", kMaxRequestIdBytes, " bytes"));
  }
  if (caller.is_of_team)
    RETURN_IF_ERROR(storage.uploads.Reserve(caller.name, 0));
  // Before the guard, which must not wait for somebody's server.
  std::vector<v1::JobSpec> wanted;
  for (const v1::JobSpec* spec : specs) {
    for (auto& [name, input] : *wanted.emplace_back(*spec).mutable_inputs())
      RETURN_IF_ERROR(
          WithDetail(At("the input " + Printable(name.substr(0, 80)),
                        ConsultBucket(storage, caller, input)),
                     kInvalidValue, "input"));
  }
  const JobFiles::CollectionGuard collection_guard(storage.files);
  std::vector<Submission> submissions;
  // Nothing of a refused job may stay behind.
  std::vector<std::string> stored_secrets;
  const absl::Cleanup remove = [&] {
    RemoveOwnSecrets(storage.catalog, stored_secrets).IgnoreError();
  };
  for (const v1::JobSpec* spec : specs) {
    absl::StatusOr<Submission> submission =
        Prepare(storage, rules, caller, std::move(wanted[submissions.size()]),
                submissions);
    RETURN_IF_ERROR(specs.size() > 1 ? At(Printable(spec->name().substr(0, 80)),
                                          submission.status())
                                     : submission.status());
    if (!submission->spec.own_secrets.empty())
      stored_secrets.push_back(submission->spec.own_secrets);
    submission->owner = caller.name;
    if (caller.is_of_team) {
      submission->most_unended = rules.quota.unended_jobs;
      if (const v1::JobSpec& job = submission->spec.message;
          !job.code_digest().empty() && !job.private_())
        RETURN_IF_ERROR(
            storage.uploads.ShareWithQueue(job.queue(), job.code_digest()));
    }
    submission->request_id =
        submissions.empty() || request_id.empty()
            ? request_id
            : absl::StrCat(request_id, "\n", submissions.size());
    submissions.push_back(*std::move(submission));
  }
  // The core refuses if a dependency has ended meanwhile.
  for (int tries = 0; tries < 100; ++tries) {
    for (Submission& submission : submissions)
      RETURN_IF_ERROR(AddEndings(storage.store, submission));
    absl::StatusOr<std::vector<v1::Job>> jobs =
        SubmitAndShow(storage.store, engine, submissions);
    // After an error of any other kind, the jobs may exist.
    if (!absl::IsInvalidArgument(jobs.status()) &&
        !absl::IsResourceExhausted(jobs.status()) &&
        !absl::IsAborted(jobs.status()))
      stored_secrets.clear();
    if (!absl::IsAborted(jobs.status())) return jobs;
  }
  return absl::FailedPreconditionError(
      "the jobs that it is to wait for keep failing; submit it once they have "
      "ended");
}

}  // namespace

absl::StatusOr<v1::SubmitJobResponse> SubmitJob(
    const JobStorage& storage, Engine& engine, const SubmitRules& rules,
    const Caller& caller, const v1::SubmitJobRequest& request) {
  ASSIGN_OR_RETURN(
      std::vector<v1::Job> jobs,
      SubmitSpecs(storage, engine, rules, caller, std::array{&request.spec()},
                  request.request_id()));
  v1::SubmitJobResponse response;
  *response.mutable_job() = std::move(jobs.front());
  return response;
}

absl::StatusOr<v1::SubmitPipelineResponse> SubmitPipeline(
    const JobStorage& storage, Engine& engine, const SubmitRules& rules,
    const Caller& caller, const v1::SubmitPipelineRequest& request) {
  if (request.specs().empty() || request.specs_size() > kMaxPipelineJobs)
    return absl::InvalidArgumentError(absl::StrCat(
        "specs: a pipeline has from 1 to ", kMaxPipelineJobs, " jobs"));
  for (const v1::JobSpec& spec : request.specs()) {
    if (!spec.every().empty())
      return InvalidField("every",
                          "a pipeline cannot have a schedule; give one to a "
                          "job that submits the pipeline");
  }
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs,
                   SubmitSpecs(storage, engine, rules, caller,
                               {request.specs().data(),
                                static_cast<size_t>(request.specs_size())},
                               request.request_id()));
  v1::SubmitPipelineResponse response;
  for (v1::Job& job : jobs) *response.add_jobs() = std::move(job);
  return response;
}

}  // namespace muster::scheduler
