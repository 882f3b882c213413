#include "scheduler/messages/request_messages.h"

#include <algorithm>
#include <optional>

#include "common/rpc/time_messages.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

namespace {

Sweep SweepFromApi(const v1::Sweep& in) {
  Sweep sweep = {.random = in.search() == v1::Sweep::SEARCH_RANDOM,
                 .metric = in.metric(),
                 .maximize = in.maximize(),
                 .max_time = FromMessage(in.max_time()),
                 .seed = in.seed(),
                 .min_steps = in.early_stopping().min_steps(),
                 .factor = in.early_stopping().factor(),
                 .max_steps = in.early_stopping().max_steps(),
                 .by_best = in.by_best()};
  for (const v1::Sweep::Parameter& parameter : in.parameters()) {
    const v1::Sweep::Range& range = parameter.range();
    sweep.parameters.push_back(
        {parameter.name(),
         {parameter.choices().begin(), parameter.choices().end()},
         range.min(),
         range.max(),
         range.log(),
         range.integer()});
  }
  return sweep;
}

void FillSweep(const Sweep& sweep, const ArrayShape& trials, v1::Sweep& out) {
  out.set_search(sweep.random ? v1::Sweep::SEARCH_RANDOM
                              : v1::Sweep::SEARCH_GRID);
  for (const Sweep::Parameter& parameter : sweep.parameters) {
    v1::Sweep::Parameter& shown = *out.add_parameters();
    shown.set_name(parameter.name);
    shown.mutable_choices()->Assign(parameter.choices.begin(),
                                    parameter.choices.end());
    if (!parameter.choices.empty()) continue;
    v1::Sweep::Range& range = *shown.mutable_range();
    range.set_min(parameter.min);
    range.set_max(parameter.max);
    range.set_log(parameter.log);
    range.set_integer(parameter.integer);
  }
  out.set_metric(sweep.metric);
  out.set_maximize(sweep.maximize);
  out.set_max_trials(trials.size());
  out.set_max_concurrent(trials.limit());
  if (sweep.max_time > absl::ZeroDuration())
    *out.mutable_max_time() = ToMessage(sweep.max_time);
  out.set_seed(sweep.seed);
  out.set_by_best(sweep.by_best);
  if (sweep.min_steps == 0) return;
  out.mutable_early_stopping()->set_min_steps(sweep.min_steps);
  out.mutable_early_stopping()->set_factor(sweep.factor);
  out.mutable_early_stopping()->set_max_steps(sweep.max_steps);
}

}  // namespace

JobSpec FromApi(const v1::JobSpec& spec) {
  JobSpec out = {
      .command = {spec.command().begin(), spec.command().end()},
      .name = spec.name(),
      .experiment = spec.experiment(),
      .priority = spec.priority(),
      .demand = {.gpus = static_cast<int>(std::ceil(spec.gpus())),
                 .nodes = spec.nodes(),
                 .ddp = spec.ddp(),
                 .procs_per_node = spec.procs_per_node(),
                 // A tiny request must not round to 0, which means the default.
                 .millicpus = std::max<int64_t>(ToThousandths(spec.cpus()),
                                                spec.cpus() > 0 ? 1 : 0),
                 .memory_bytes = spec.memory_bytes(),
                 .gpu_model = spec.gpu_model(),
                 .gpu_memory_bytes = spec.gpu_memory_bytes(),
                 .node_labels = {spec.node_labels().begin(),
                                 spec.node_labels().end()},
                 .only_nodes = {spec.only_nodes().begin(),
                                spec.only_nodes().end()},
                 .avoid_nodes = {spec.avoid_nodes().begin(),
                                 spec.avoid_nodes().end()},
                 .exclusive = spec.exclusive()},
      .grace = FromMessage(spec.grace()),
      .env = {spec.env().begin(), spec.env().end()},
      .code_digest = spec.code_digest(),
      .in_place_directory = spec.in_place_directory(),

      .search_path = spec.search_path(),
      .python_environment = spec.python_environment(),
      .time_limit = FromMessage(spec.time_limit()),
      .retries = spec.retries(),
      .no_retry_on = {spec.no_retry_on().begin(), spec.no_retry_on().end()},
      .no_requeue = spec.no_requeue(),
      .hang_timeout = FromMessage(spec.hang_timeout()),
      .hold = spec.hold(),
      .resume_from = JobId{spec.resume_from()},
      .resume_checkpoint = spec.resume_checkpoint(),
      .queue = spec.queue(),
      .preemptible = spec.preemptible(),
      .params = {spec.params().begin(), spec.params().end()},
      .provenance = {spec.provenance().git_commit(),
                     spec.provenance().git_branch(),
                     spec.provenance().git_dirty(),
                     spec.provenance().packages_digest()},
      .interactive = spec.interactive(),
      .ports = spec.ports(),
      .tensorflow = spec.tensorflow(),
      .image = spec.image(),
      .conda_file = spec.conda_file(),
      .conda_text = spec.conda_text(),
      .secrets = {spec.secrets().begin(), spec.secrets().end()},
      .start_over = spec.start_over(),
      .is_private = spec.private_(),
      .own_secret_names = {spec.own_secret_names().begin(),
                           spec.own_secret_names().end()},
      .source_folders = {spec.source_folders().begin(),
                         spec.source_folders().end()},
      .environment_from = JobId{spec.environment_from()},
      .singleton = spec.singleton(),
      .umask = spec.has_umask() ? std::optional(spec.umask()) : std::nullopt};
  if (spec.has_begin_time()) out.begin_time = FromMessage(spec.begin_time());
  if (!out.image.empty()) out.demand.runtimes.insert(kImageRuntime);
  if (!out.conda_text.empty()) out.demand.runtimes.insert(kCondaRuntime);
  if (out.demand.runtimes.empty() && !out.command.empty() &&
      out.command.front() == kTrainerProgram)
    out.demand.runtimes.insert(spec.gpus() > 0 ? kGpuTrainerRuntime
                                               : kTrainerRuntime);
  for (const auto& [name, input] : spec.inputs())
    out.inputs[name] = {input.digest(),    input.dataset(),    input.version(),
                        input.node_path(), JobId{input.job()}, input.job_path(),
                        input.size_bytes()};
  if (spec.has_sweep()) out.sweep = SweepFromApi(spec.sweep());
  if (out.demand.gpus == 1)
    out.demand.gpu_share = static_cast<int>(ToThousandths(spec.gpus()));
  if (!spec.array().empty())
    out.array = ArrayShape::Parse(spec.array()).value();
  for (const v1::Dependency& after : spec.after())
    out.after.push_back(
        {JobId{after.job()},
         static_cast<Dependency::Condition>(
             std::max(after.condition(), v1::Dependency::CONDITION_SUCCESS))});
  return out;
}

Gpu FromApi(const v1::Gpu& gpu) {
  return {gpu.index(), gpu.uuid(),
          gpu.model(), gpu.memory_bytes(),
          gpu.fake(),  {gpu.nvlinks().begin(), gpu.nvlinks().end()}};
}

QueueRecord FromApi(const v1::Queue& queue) {
  QueueRecord record = {
      .name = queue.name(),
      .node_labels = {queue.node_labels().begin(), queue.node_labels().end()},
      .default_time_limit = FromMessage(queue.default_time_limit()),
      .max_time_limit = FromMessage(queue.max_time_limit())};
  if (queue.has_gpus()) record.gpus = queue.gpus();
  if (queue.has_max_gpus()) record.max_gpus = queue.max_gpus();
  return record;
}

UserLimits FromApi(const v1::User& user) {
  UserLimits limits;
  if (user.has_max_gpus()) limits.max_gpus = user.max_gpus();
  if (user.has_max_jobs()) limits.max_jobs = user.max_jobs();
  if (user.has_max_priority()) limits.max_priority = user.max_priority();
  return limits;
}

void Fill(const JobSpec& spec, v1::JobSpec& out) {
  out.mutable_command()->Assign(spec.command.begin(), spec.command.end());
  out.set_name(spec.name);
  out.set_experiment(spec.experiment);
  out.set_priority(spec.priority);
  out.set_gpus(FromThousandths(spec.demand.Milligpus()));
  out.set_nodes(spec.demand.nodes);
  out.set_ddp(spec.demand.ddp);
  out.set_procs_per_node(spec.demand.procs_per_node);
  out.set_cpus(FromThousandths(spec.demand.millicpus));
  out.set_memory_bytes(spec.demand.memory_bytes);
  *out.mutable_grace() = ToMessage(spec.grace);
  out.mutable_env()->insert(spec.env.begin(), spec.env.end());
  out.set_code_digest(spec.code_digest);
  out.set_in_place_directory(spec.in_place_directory);
  for (const auto& [name, input] : spec.inputs)
    Fill(input, (*out.mutable_inputs())[name]);
  out.set_search_path(spec.search_path);
  out.set_python_environment(spec.python_environment);
  if (spec.time_limit > absl::ZeroDuration())
    *out.mutable_time_limit() = ToMessage(spec.time_limit);
  out.set_retries(spec.retries);
  out.mutable_no_retry_on()->Assign(spec.no_retry_on.begin(),
                                    spec.no_retry_on.end());
  out.set_no_requeue(spec.no_requeue);
  out.set_start_over(spec.start_over);
  out.set_private_(spec.is_private);
  out.mutable_own_secret_names()->Assign(spec.own_secret_names.begin(),
                                         spec.own_secret_names.end());
  out.mutable_source_folders()->insert(spec.source_folders.begin(),
                                       spec.source_folders.end());
  out.set_environment_from(Number(spec.environment_from));
  out.set_singleton(spec.singleton);
  if (spec.umask) out.set_umask(*spec.umask);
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
  out.mutable_secrets()->Assign(spec.secrets.begin(), spec.secrets.end());
  if (spec.begin_time) *out.mutable_begin_time() = ToMessage(*spec.begin_time);
  if (spec.hang_timeout > absl::ZeroDuration())
    *out.mutable_hang_timeout() = ToMessage(spec.hang_timeout);
  out.set_hold(spec.hold);
  out.set_resume_from(Number(spec.resume_from));
  out.set_resume_checkpoint(spec.resume_checkpoint);
  out.set_queue(spec.queue);
  out.set_preemptible(spec.preemptible);
  out.set_gpu_model(spec.demand.gpu_model);
  out.set_gpu_memory_bytes(spec.demand.gpu_memory_bytes);
  out.mutable_node_labels()->insert(spec.demand.node_labels.begin(),
                                    spec.demand.node_labels.end());
  out.mutable_params()->insert(spec.params.begin(), spec.params.end());
  if (spec.sweep) FillSweep(*spec.sweep, *spec.array, *out.mutable_sweep());
  v1::Provenance& provenance = *out.mutable_provenance();
  provenance.set_git_commit(spec.provenance.git_commit);
  provenance.set_git_branch(spec.provenance.git_branch);
  provenance.set_git_dirty(spec.provenance.git_dirty);
  provenance.set_packages_digest(spec.provenance.packages_digest);
  out.set_interactive(spec.interactive);
  if (spec.array) out.set_array(spec.array->ToString());
  for (const auto& [job, condition] : spec.after) {
    v1::Dependency& after = *out.add_after();
    after.set_job(Number(job));
    after.set_condition(static_cast<v1::Dependency::Condition>(condition));
  }
}

void Fill(const Input& input, v1::Input& out) {
  out.set_digest(input.digest);
  out.set_dataset(input.dataset);
  out.set_version(input.version);
  out.set_node_path(input.node_path);
  out.set_job(Number(input.job));
  out.set_job_path(input.job_path);
  out.set_size_bytes(input.size_bytes);
}

void Fill(const Gpu& gpu, v1::Gpu& out) {
  out.set_index(gpu.index);
  out.set_uuid(gpu.uuid);
  out.set_model(gpu.model);
  out.set_memory_bytes(gpu.memory_bytes);
  out.set_fake(gpu.fake);
  out.mutable_nvlinks()->Assign(gpu.nvlinks.begin(), gpu.nvlinks.end());
}

void Fill(const QueueRecord& queue, v1::Queue& out) {
  out.set_name(queue.name);
  if (queue.gpus) out.set_gpus(*queue.gpus);
  if (queue.max_gpus) out.set_max_gpus(*queue.max_gpus);
  out.mutable_node_labels()->insert(queue.node_labels.begin(),
                                    queue.node_labels.end());
  if (queue.default_time_limit > absl::ZeroDuration())
    *out.mutable_default_time_limit() = ToMessage(queue.default_time_limit);
  if (queue.max_time_limit > absl::ZeroDuration())
    *out.mutable_max_time_limit() = ToMessage(queue.max_time_limit);
}

void Fill(const UserLimits& limits, v1::User& out) {
  if (limits.max_gpus) out.set_max_gpus(*limits.max_gpus);
  if (limits.max_jobs) out.set_max_jobs(*limits.max_jobs);
  if (limits.max_priority) out.set_max_priority(*limits.max_priority);
}

}  // namespace muster::scheduler
