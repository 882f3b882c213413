// The record of what a job asks for.

#include "common/base/array_shape.h"
#include "common/base/status.h"
#include "common/rpc/time_messages.h"
#include "google/protobuf/unknown_field_set.h"
#include "muster/store/v1/format1.pb.h"
#include "muster/store/v1/records.pb.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/store/checksum.h"
#include "scheduler/store/records.h"

namespace muster::scheduler {
namespace {

void UpgradeSweep(const store::v1::Format1Sweep& old, const ArrayShape& trials,
                  v1::Sweep& sweep) {
  sweep.set_search(old.random() ? v1::Sweep::SEARCH_RANDOM
                                : v1::Sweep::SEARCH_GRID);
  for (const store::v1::Format1SweepParameter& stored : old.parameters()) {
    v1::Sweep::Parameter& parameter = *sweep.add_parameters();
    parameter.set_name(stored.name());
    *parameter.mutable_choices() = stored.choices();
    if (!stored.choices().empty()) continue;
    v1::Sweep::Range& range = *parameter.mutable_range();
    range.set_min(stored.min());
    range.set_max(stored.max());
    range.set_log(stored.log());
    range.set_integer(stored.integer());
  }
  sweep.set_metric(old.metric());
  sweep.set_maximize(old.maximize());
  sweep.set_max_trials(trials.size());
  sweep.set_max_concurrent(trials.limit());
  if (old.max_time_ns() > 0)
    *sweep.mutable_max_time() = ToMessage(absl::Nanoseconds(old.max_time_ns()));
  sweep.set_seed(old.seed());
  sweep.set_by_best(old.by_best());
  if (old.min_steps() == 0) return;
  sweep.mutable_early_stopping()->set_min_steps(old.min_steps());
  sweep.mutable_early_stopping()->set_factor(old.factor());
  sweep.mutable_early_stopping()->set_max_steps(old.max_steps());
}

absl::Status UpgradeSpec(const google::protobuf::UnknownFieldSet& fields,
                         v1::JobSpec& spec) {
  std::string bytes;
  store::v1::Format1Spec old;
  if (!fields.SerializeToString(&bytes) || !old.ParseFromString(bytes) ||
      !old.unknown_fields().SerializeToString(&bytes) ||
      !spec.ParseFromString(bytes))
    return DamagedRecord();
  spec.DiscardUnknownFields();
  spec.set_gpus(FromThousandths(int64_t{old.gpus()} * old.gpu_share()));
  spec.set_cpus(FromThousandths(old.millicpus()));
  *spec.mutable_grace() = ToMessage(absl::Nanoseconds(old.grace_ns()));
  if (old.time_limit_ns() > 0)
    *spec.mutable_time_limit() =
        ToMessage(absl::Nanoseconds(old.time_limit_ns()));
  if (old.hang_timeout_ns() > 0)
    *spec.mutable_hang_timeout() =
        ToMessage(absl::Nanoseconds(old.hang_timeout_ns()));
  if (old.has_begin_time_ns())
    *spec.mutable_begin_time() =
        ToMessage(absl::FromUnixNanos(old.begin_time_ns()));
  v1::Provenance& provenance = *spec.mutable_provenance();
  provenance.set_git_commit(old.git_commit());
  provenance.set_git_branch(old.git_branch());
  provenance.set_git_dirty(old.git_dirty());
  provenance.set_packages_digest(old.packages_digest());
  *spec.mutable_params() = old.params();
  spec.set_interactive(old.interactive());
  *spec.mutable_no_retry_on() = old.no_retry_on();
  spec.set_exclusive(old.exclusive());
  *spec.mutable_only_nodes() = old.only_nodes();
  *spec.mutable_avoid_nodes() = old.avoid_nodes();
  spec.set_ports(old.ports());
  spec.set_tensorflow(old.tensorflow());
  spec.set_image(old.image());
  spec.set_conda_file(old.conda_file());
  spec.set_conda_text(old.conda_text());
  *spec.mutable_secrets() = old.secrets();
  spec.set_start_over(old.start_over());
  spec.set_private_(old.is_private());
  *spec.mutable_own_secret_names() = old.own_secret_names();
  *spec.mutable_source_folders() = old.source_folders();
  spec.set_environment_from(old.environment_from());
  spec.set_singleton(old.singleton());
  if (old.has_umask()) spec.set_umask(old.umask());
  if (!old.has_sweep()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ArrayShape trials, ArrayShape::Parse(spec.array()));
  UpgradeSweep(old.sweep(), trials, *spec.mutable_sweep());
  return absl::OkStatus();
}

}  // namespace

std::string EncodeSpec(const JobSpec& spec) {
  store::v1::Spec out;
  *out.mutable_message() = spec.message;
  out.set_time_limit_is_default(spec.time_limit_is_default);
  out.set_account(spec.demand.account);
  out.set_own_secrets(spec.own_secrets);
  return SerializeWithChecksum(out);
}

absl::StatusOr<JobSpec> DecodeSpec(std::string_view bytes) {
  store::v1::Spec in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  if (!in.has_message())
    RETURN_IF_ERROR(UpgradeSpec(in.unknown_fields(), *in.mutable_message()));
  JobSpec spec = JobSpec::Of(std::move(*in.mutable_message()), in.account());
  spec.time_limit_is_default = in.time_limit_is_default();
  spec.own_secrets = in.own_secrets();
  return spec;
}

}  // namespace muster::scheduler
