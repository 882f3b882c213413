#include "cli/slurm/step_plan.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/slurm/binding.h"
#include "cli/slurm/containers.h"
#include "cli/slurm/inheritance.h"
#include "cli/slurm/shape.h"
#include "cli/slurm/values.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

std::vector<std::string> HostsOf(const Allocation& allocation) {
  const absl::StatusOr<std::vector<std::string>> hosts =
      ExpandHosts(GetEnv("SLURM_JOB_NODELIST"));
  return hosts.ok() && hosts->size() == allocation.nodes.size()
             ? *hosts
             : allocation.nodes;
}

absl::StatusOr<std::vector<int>> NodesAllowed(const Flags& flags,
                                              const Allocation& allocation) {
  ASSIGN_OR_RETURN(const std::vector<std::string> only,
                   ExpandHosts(flags.Get("nodelist")));
  ASSIGN_OR_RETURN(const std::vector<std::string> avoid,
                   ExpandHosts(flags.Get("exclude")));
  ASSIGN_OR_RETURN(const int64_t first, ParseInteger(flags.Get("relative", "0"),
                                                     0, allocation.size() - 1));
  const std::vector<std::string> hosts = HostsOf(allocation);
  for (const std::string& name : only) {
    if (std::ranges::count(hosts, name) +
            std::ranges::count(allocation.nodes, name) ==
        0)
      return Refusal("--nodelist: ", Printable(name),
                     " is not among the job's nodes, which are ",
                     ListSome(hosts, 10));
  }
  std::vector<int> nodes;
  for (auto node = static_cast<int>(first); node < allocation.size(); ++node) {
    const auto is_in = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, hosts[node]) +
                 std::ranges::count(names, allocation.nodes[node]) >
             0;
    };
    if ((only.empty() || is_in(only)) && !is_in(avoid)) nodes.push_back(node);
  }
  return nodes;
}

// The job's options stand in for those that srun lacks.
Flags WithJobsDefaults(Flags flags) {
  const auto inherit = [&](const char* option, const char* variable) {
    if (const std::string value = GetEnv(variable); !value.empty())
      flags.values.emplace(option, value);
  };
  if (!flags.Has("ntasks") && !flags.Has("ntasks-per-node")) {
    inherit("ntasks-per-node", "SLURM_NTASKS_PER_NODE");
    if (!flags.Has("ntasks-per-node") ||
        !(flags.Has("nodes") || flags.Has("nodelist")))
      inherit("ntasks", "SLURM_NTASKS");
  }
  if (!flags.Has("gres") && !flags.Has("gpus") && !flags.Has("gpus-per-node"))
    inherit("gpus-per-task", "SLURM_GPUS_PER_TASK");
  inherit("cpus-per-task", "SRUN_CPUS_PER_TASK");
  inherit("ntasks-per-gpu", "SLURM_NTASKS_PER_GPU");
  inherit("gpu-bind", "SLURM_GPU_BIND");
  inherit("distribution", "SLURM_DISTRIBUTION");
  return flags;
}

// Slurm would keep each task to its CPUs, and this does as much.
void ShareOutThreads(const Flags& flags, const Allocation& allocation,
                     Variables& variables) {
  if (!variables.contains(kOwnThreads) ||
      variables[kOwnThreads] != variables["OMP_NUM_THREADS"])
    return;
  const int64_t of_node =
      ParseInteger(variables[kOwnThreads], 1, INT32_MAX).value_or(1);
  const int64_t asked = flags.Count("cpus-per-task").value_or(0);
  variables["OMP_NUM_THREADS"] = variables[kOwnThreads] =
      absl::StrCat(std::clamp<int64_t>(
          asked > 0 ? asked : of_node / allocation.batch.tasks(0), 1, of_node));
}

absl::StatusOr<steps::v1::OpenStepRequest> AskWithAllOptions(
    const Flags& flags, const Allocation& allocation) {
  ASSIGN_OR_RETURN(const std::vector<int> allowed,
                   NodesAllowed(flags, allocation));
  ASSIGN_OR_RETURN(int nodes, NodesOf(flags));
  ASSIGN_OR_RETURN(int tasks, flags.Count("ntasks"));
  ASSIGN_OR_RETURN(const int tasks_per_node, flags.Count("ntasks-per-node"));
  if (std::max(nodes, 1) > std::ssize(allowed))
    return Refusal("Only allocated ", allowed.size(), " nodes asked for ",
                   std::max(nodes, 1));
  if (nodes == 0) nodes = static_cast<int>(allowed.size());
  if (tasks == 0)
    tasks = static_cast<int>(std::min<int64_t>(
        int64_t{nodes} * std::max(tasks_per_node, 1), 1'000'000));
  nodes = std::min(nodes, tasks);

  steps::v1::OpenStepRequest request;
  const auto& jobs = allocation.batch.tasks();
  const bool is_whole_job = nodes == allocation.size() &&
                            tasks == std::reduce(jobs.begin(), jobs.end()) &&
                            tasks_per_node == 0;
  const std::vector<int> counts = is_whole_job
                                      ? std::vector(jobs.begin(), jobs.end())
                                      : Spread(tasks, nodes);
  request.mutable_tasks()->Assign(counts.begin(), counts.end());
  request.mutable_nodes()->Assign(allowed.begin(), allowed.end());
  ASSIGN_OR_RETURN(const int cpus_per_task, flags.Count("cpus-per-task"));
  request.set_cpus_per_task(
      flags.Has("overcommit") ? 0 : std::max(cpus_per_task, 1));
  ASSIGN_OR_RETURN(const GpuRequest in_all, GpusOf(flags, "gpus"));
  ASSIGN_OR_RETURN(
      const GpuRequest per_node,
      GpusOf(flags, flags.Has("gpus-per-node") ? "gpus-per-node" : "gres"));
  ASSIGN_OR_RETURN(const GpuRequest per_task, GpusOf(flags, "gpus-per-task"));
  request.set_gpus_per_node(
      std::max(per_node.count, (in_all.count + nodes - 1) / nodes));
  request.set_gpus_per_task(per_task.count);
  // A binding alone divides the job's own GPUs.
  ASSIGN_OR_RETURN(const GpuBinding binding, GpuBindingOf(flags));
  if (request.gpus_per_node() + per_task.count == 0 &&
      binding.gpus_per_task + binding.tasks_per_gpu > 0)
    request.set_gpus_per_node(allocation.batch.gpus() / allocation.size());
  // A step within a step would wait for itself.
  request.set_overlap(flags.Has("overlap") || flags.Has("external-launcher") ||
                      !GetEnv("SLURM_OVERLAP").empty() ||
                      !GetEnv("SLURM_STEP_ID").empty());
  return request;
}

}  // namespace

absl::StatusOr<steps::v1::OpenStepRequest> AskForStep(
    const Flags& flags, const Allocation& allocation) {
  return AskWithAllOptions(WithJobsDefaults(flags), allocation);
}

absl::StatusOr<std::vector<PlannedTask>> PlanTasks(
    const Flags& flags, const Allocation& allocation,
    const steps::v1::OpenStepRequest& asked,
    const steps::v1::OpenStepResponse& step) {
  const std::vector<std::string> all_hosts = HostsOf(allocation);
  std::vector<std::string> hosts;
  for (const auto& part : step.parts()) hosts.push_back(all_hosts[part.node()]);
  const std::vector<int> counts(asked.tasks().begin(), asked.tasks().end());
  Variables variables = Exported(flags);
  const Flags with_defaults = WithJobsDefaults(flags);
  ASSIGN_OR_RETURN(const bool cyclic, IsCyclic(with_defaults));
  ASSIGN_OR_RETURN(const GpuBinding binding, GpuBindingOf(with_defaults));
  const std::vector<std::vector<int>> all_ranks = RanksByNode(counts, cyclic);
  ShareOutThreads(with_defaults, allocation, variables);
  const auto set = [&](std::initializer_list<const char*> names,
                       const std::string& value) {
    for (const char* name : names)
      variables[absl::StrCat("SLURM_", name)] = value;
  };
  set({"STEP_ID", "STEPID"}, absl::StrCat(step.step()));
  set({"NTASKS", "NPROCS", "STEP_NUM_TASKS"},
      absl::StrCat(std::reduce(counts.begin(), counts.end())));
  set({"NNODES", "STEP_NUM_NODES"}, absl::StrCat(counts.size()));
  set({"TASKS_PER_NODE", "STEP_TASKS_PER_NODE"}, RunLengths(counts));
  set({"STEP_NODELIST"}, hosts == all_hosts ? GetEnv("SLURM_JOB_NODELIST")
                                            : absl::StrJoin(hosts, ","));
  set({"LAUNCH_NODE_IPADDR"}, allocation.addresses.front().host);
  set({"SRUN_COMM_HOST"}, allocation.addresses.front().host);
  if (flags.Has("cpus-per-task"))
    set({"CPUS_PER_TASK"}, flags.Get("cpus-per-task"));
  if (flags.Has("ntasks-per-node"))
    set({"NTASKS_PER_NODE"}, flags.Get("ntasks-per-node"));
  const bool names_gpus = flags.Has("gres") || flags.Has("gpus") ||
                          flags.Has("gpus-per-node") ||
                          asked.gpus_per_task() > 0 ||
                          binding.gpus_per_task + binding.tasks_per_gpu > 0;
  // A snapshot is in another place on each node.
  const Path snapshot = Absolute(GetEnv("MUSTER_OUTPUT_DIR")).parent_path();
  ASSIGN_OR_RETURN(Container container, ContainerOf(flags));
  std::string start = flags.Get("chdir", ".");
  if (const std::string jobs_image = Allocation::Recorded("image");
      !jobs_image.empty() && !container.image.empty()) {
    if (container.image != jobs_image)
      return Refusal("--container-image: the job runs in ", jobs_image,
                     ", and so do all its steps; to give each its own image, "
                     "take that option from the #SBATCH lines");
    if (!container.directory.empty()) start = container.directory;
    container = {};
  }
  const Path directory = Absolute(start);
  const bool in_snapshot =
      !directory.lexically_relative(snapshot).native().starts_with("..");

  std::vector<PlannedTask> tasks(std::reduce(counts.begin(), counts.end()));
  for (int place = 0; place < step.parts_size(); ++place) {
    const auto& part = step.parts(place);
    const std::vector<int>& ranks = all_ranks[place];
    variables["SLURMD_NODENAME"] = hosts[place];
    set({"NODEID"}, absl::StrCat(place));
    set({"GTIDS"}, absl::StrJoin(ranks, ","));
    variables.erase("SLURM_GPUS_ON_NODE");
    if (!part.gpus().empty())
      set({"GPUS_ON_NODE"}, absl::StrCat(part.gpus_size()));
    for (int local = 0; local < counts[place]; ++local) {
      set({"PROCID"}, absl::StrCat(ranks[local]));
      set({"LOCALID"}, absl::StrCat(local));
      PlannedTask& planned = tasks[ranks[local]] = {part.node(), hosts[place],
                                                    allocation.PatternValues()};
      std::map<char, std::string>& values = planned.pattern_values;
      values['s'] = absl::StrCat(step.step());
      values['J'] = values['j'] + "." + values['s'];
      values['t'] = absl::StrCat(ranks[local]);
      values['n'] = absl::StrCat(place);
      values['N'] = allocation.nodes[part.node()];
      steps::v1::Task& task = planned.task;
      task.set_step(step.step());
      ASSIGN_OR_RETURN(*task.mutable_inheritance(), OwnInheritance(flags));
      task.mutable_command()->Assign(flags.operands.begin(),
                                     flags.operands.end());
      for (const std::string& entry : EntriesOf(variables))
        task.add_environment(entry);
      task.set_directory(in_snapshot ? directory.lexically_relative(snapshot)
                                     : directory);
      task.set_image(container.image);
      task.mutable_mounts()->Assign(container.mounts.begin(),
                                    container.mounts.end());
      task.set_image_directory(container.directory);
      task.set_binds_gpus(names_gpus);
      for (int i = 0; i < part.gpus_size(); ++i) {
        if (binding.Shows(i, part.gpus_size(), local))
          task.add_gpus(part.gpus(i));
      }
    }
  }
  return tasks;
}

}  // namespace muster::slurm
