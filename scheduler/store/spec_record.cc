// The record of what a job asks for.

#include <optional>

#include "common/base/status.h"
#include "muster/store/v1/records.pb.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/records.h"
#include "scheduler/store/seal.h"

namespace muster::scheduler {
namespace {

namespace record = store::v1;

void EncodeInput(const Input& input, record::Input& out) {
  out.set_digest(input.digest);
  out.set_dataset(input.dataset);
  out.set_version(input.version);
  out.set_node_path(input.node_path);
  out.set_job(Number(input.job));
  out.set_job_path(input.job_path);
  out.set_size_bytes(input.size_bytes);
}

void EncodeSweep(const Sweep& sweep, record::Sweep& out) {
  out.set_random(sweep.random);
  for (const Sweep::Parameter& parameter : sweep.parameters) {
    record::SweepParameter& stored = *out.add_parameters();
    stored.set_name(parameter.name);
    stored.mutable_choices()->Assign(parameter.choices.begin(),
                                     parameter.choices.end());
    stored.set_min(parameter.min);
    stored.set_max(parameter.max);
    stored.set_log(parameter.log);
    stored.set_integer(parameter.integer);
  }
  out.set_metric(sweep.metric);
  out.set_maximize(sweep.maximize);
  out.set_max_time_ns(absl::ToInt64Nanoseconds(sweep.max_time));
  out.set_seed(sweep.seed);
  out.set_min_steps(sweep.min_steps);
  out.set_factor(sweep.factor);
  out.set_max_steps(sweep.max_steps);
  out.set_by_best(sweep.by_best);
}

Sweep DecodeSweep(const record::Sweep& in) {
  Sweep sweep = {.random = in.random(),
                 .metric = in.metric(),
                 .maximize = in.maximize(),
                 .max_time = absl::Nanoseconds(in.max_time_ns()),
                 .seed = in.seed(),
                 .min_steps = in.min_steps(),
                 .factor = in.factor(),
                 .max_steps = in.max_steps(),
                 .by_best = in.by_best()};
  for (const record::SweepParameter& stored : in.parameters())
    sweep.parameters.push_back(
        {stored.name(),
         {stored.choices().begin(), stored.choices().end()},
         stored.min(),
         stored.max(),
         stored.log(),
         stored.integer()});
  return sweep;
}

}  // namespace

std::string EncodeSpec(const JobSpec& spec) {
  record::Spec out;
  out.mutable_command()->Assign(spec.command.begin(), spec.command.end());
  out.set_name(spec.name);
  out.set_experiment(spec.experiment);
  out.set_priority(spec.priority);
  out.set_gpus(spec.demand.gpus);
  out.set_nodes(spec.demand.nodes);
  out.set_ddp(spec.demand.ddp);
  out.set_procs_per_node(spec.demand.procs_per_node);
  out.set_millicpus(spec.demand.millicpus);
  out.set_memory_bytes(spec.demand.memory_bytes);
  out.set_grace_ns(absl::ToInt64Nanoseconds(spec.grace));
  out.mutable_env()->insert(spec.env.begin(), spec.env.end());
  out.set_code_digest(spec.code_digest);
  out.set_in_place_directory(spec.in_place_directory);
  for (const auto& [name, input] : spec.inputs)
    EncodeInput(input, (*out.mutable_inputs())[name]);
  out.set_search_path(spec.search_path);
  out.set_python_environment(spec.python_environment);
  out.set_time_limit_ns(absl::ToInt64Nanoseconds(spec.time_limit));
  out.set_retries(spec.retries);
  out.mutable_no_retry_on()->Assign(spec.no_retry_on.begin(),
                                    spec.no_retry_on.end());
  out.set_no_requeue(spec.no_requeue);
  out.set_start_over(spec.start_over);
  out.set_is_private(spec.is_private);
  out.mutable_own_secret_names()->Assign(spec.own_secret_names.begin(),
                                         spec.own_secret_names.end());
  out.mutable_source_folders()->insert(spec.source_folders.begin(),
                                       spec.source_folders.end());
  out.set_environment_from(Number(spec.environment_from));
  out.set_singleton(spec.singleton);
  if (spec.umask) out.set_umask(*spec.umask);
  out.set_own_secrets(spec.own_secrets);
  out.set_exclusive(spec.demand.exclusive);
  out.mutable_only_nodes()->Assign(spec.demand.only_nodes.begin(),
                                   spec.demand.only_nodes.end());
  out.mutable_avoid_nodes()->Assign(spec.demand.avoid_nodes.begin(),
                                    spec.demand.avoid_nodes.end());
  out.set_ports(spec.ports);
  out.set_tensorflow(spec.tensorflow);
  out.set_image(spec.image);
  out.set_conda_file(spec.conda_file);
  out.set_conda_text(spec.conda_text);
  out.set_account(spec.demand.account);
  out.mutable_secrets()->Assign(spec.secrets.begin(), spec.secrets.end());
  if (spec.begin_time)
    out.set_begin_time_ns(absl::ToUnixNanos(*spec.begin_time));
  out.mutable_runtimes()->Assign(spec.demand.runtimes.begin(),
                                 spec.demand.runtimes.end());
  out.set_hang_timeout_ns(absl::ToInt64Nanoseconds(spec.hang_timeout));
  out.set_hold(spec.hold);
  out.set_resume_from(Number(spec.resume_from));
  out.set_resume_checkpoint(spec.resume_checkpoint);
  out.set_queue(spec.queue);
  out.set_preemptible(spec.preemptible);
  out.set_time_limit_is_default(spec.time_limit_is_default);
  out.set_gpu_share(spec.demand.gpu_share);
  out.set_gpu_model(spec.demand.gpu_model);
  out.set_gpu_memory_bytes(spec.demand.gpu_memory_bytes);
  out.mutable_node_labels()->insert(spec.demand.node_labels.begin(),
                                    spec.demand.node_labels.end());
  if (spec.array) out.set_array(spec.array->ToString());
  for (const auto& [job, condition] : spec.after) {
    record::Dependency& after = *out.add_after();
    after.set_job(Number(job));
    after.set_condition(static_cast<int>(condition));
  }
  out.mutable_params()->insert(spec.params.begin(), spec.params.end());
  if (spec.sweep) EncodeSweep(*spec.sweep, *out.mutable_sweep());
  out.set_git_commit(spec.provenance.git_commit);
  out.set_git_branch(spec.provenance.git_branch);
  out.set_git_dirty(spec.provenance.git_dirty);
  out.set_packages_digest(spec.provenance.packages_digest);
  out.set_interactive(spec.interactive);
  return Seal(out);
}

absl::StatusOr<JobSpec> DecodeSpec(std::string_view bytes) {
  record::Spec in;
  if (!Unseal(bytes, in)) return DamagedRecord();
  JobSpec spec = {
      .command = {in.command().begin(), in.command().end()},
      .name = in.name(),
      .experiment = in.experiment(),
      .priority = in.priority(),
      .demand = {in.gpus(),
                 in.nodes(),
                 in.ddp(),
                 in.procs_per_node(),
                 in.millicpus(),
                 in.memory_bytes(),
                 in.gpu_share(),
                 in.gpu_model(),
                 in.gpu_memory_bytes(),
                 {in.node_labels().begin(), in.node_labels().end()},
                 {in.only_nodes().begin(), in.only_nodes().end()},
                 {in.avoid_nodes().begin(), in.avoid_nodes().end()},
                 {in.runtimes().begin(), in.runtimes().end()},
                 in.exclusive(),
                 in.account()},
      .grace = absl::Nanoseconds(in.grace_ns()),
      .env = {in.env().begin(), in.env().end()},
      .code_digest = in.code_digest(),
      .in_place_directory = in.in_place_directory(),

      .search_path = in.search_path(),
      .python_environment = in.python_environment(),
      .time_limit = absl::Nanoseconds(in.time_limit_ns()),
      .retries = in.retries(),
      .no_retry_on = {in.no_retry_on().begin(), in.no_retry_on().end()},
      .no_requeue = in.no_requeue(),
      .hang_timeout = absl::Nanoseconds(in.hang_timeout_ns()),
      .hold = in.hold(),
      .resume_from = JobId{in.resume_from()},
      .resume_checkpoint = in.resume_checkpoint(),
      .queue = in.queue(),
      .preemptible = in.preemptible(),
      .time_limit_is_default = in.time_limit_is_default(),
      .params = {in.params().begin(), in.params().end()},
      .provenance = {in.git_commit(), in.git_branch(), in.git_dirty(),
                     in.packages_digest()},
      .interactive = in.interactive(),
      .ports = in.ports(),
      .tensorflow = in.tensorflow(),
      .image = in.image(),
      .conda_file = in.conda_file(),
      .conda_text = in.conda_text(),
      .secrets = {in.secrets().begin(), in.secrets().end()},
      .start_over = in.start_over(),
      .is_private = in.is_private(),
      .own_secrets = in.own_secrets(),
      .own_secret_names = {in.own_secret_names().begin(),
                           in.own_secret_names().end()},
      .source_folders = {in.source_folders().begin(),
                         in.source_folders().end()},
      .environment_from = JobId{in.environment_from()},
      .singleton = in.singleton(),
      .umask = in.has_umask() ? std::optional(in.umask()) : std::nullopt};
  if (in.has_begin_time_ns())
    spec.begin_time = absl::FromUnixNanos(in.begin_time_ns());
  for (const auto& [name, input] : in.inputs())
    spec.inputs[name] = {input.digest(),     input.dataset(),
                         input.version(),    input.node_path(),
                         JobId{input.job()}, input.job_path(),
                         input.size_bytes()};
  if (in.has_sweep()) spec.sweep = DecodeSweep(in.sweep());
  for (const record::Dependency& after : in.after())
    spec.after.push_back(
        {JobId{after.job()},
         static_cast<Dependency::Condition>(after.condition())});
  if (!in.array().empty()) {
    ASSIGN_OR_RETURN(spec.array, ArrayShape::Parse(in.array()));
  }
  return spec;
}

}  // namespace muster::scheduler
