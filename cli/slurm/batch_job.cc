#include "cli/slurm/batch_job.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "cli/slurm/containers.h"
#include "cli/slurm/inheritance.h"
#include "cli/slurm/shape.h"
#include "cli/slurm/values.h"
#include "cli/slurm/variables.h"
#include "cli/submit/submit.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/notify_address.h"
#include "common/rpc/time_messages.h"
#include "common/tls/job_key.h"

namespace muster::slurm {
namespace {

constexpr absl::Duration kSlurmsGrace = absl::Seconds(30);

// Slurm takes indices in any order.
absl::StatusOr<std::string> RisingArray(const std::string& text) {
  const size_t limit_at = std::min(text.find('%'), text.size());
  std::vector<std::string> ranges = absl::StrSplit(
      absl::StripSuffix(
          absl::StripPrefix(std::string_view(text).substr(0, limit_at), "["),
          "]"),
      ',');
  std::ranges::stable_sort(ranges, {}, [](const std::string& range) {
    return std::strtoll(range.c_str(), nullptr, 10);
  });
  ASSIGN_OR_RETURN(
      const ArrayShape shape,
      ArrayShape::Parse(absl::StrJoin(ranges, ",") + text.substr(limit_at)));
  return shape.ToString();
}

// "B:USR1@90"
absl::Status ReadWarning(std::string_view text, steps::v1::Batch& batch) {
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    batch.set_warns_script(absl::StrContains(text.substr(0, colon), 'B'));
    text.remove_prefix(colon + 1);
  }
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('@', 1));
  ASSIGN_OR_RETURN(const int number, ParseSignal(parts.first));
  ASSIGN_OR_RETURN(
      const int64_t seconds,
      ParseInteger(parts.second.empty() ? "60" : parts.second, 0, 65'535));
  batch.set_warning_signal(number);
  batch.set_warning_seconds(static_cast<int>(seconds));
  return absl::OkStatus();
}

absl::Status ReadFilesAndSignal(const Flags& flags, steps::v1::Batch& batch) {
  batch.set_output(flags.Get(
      "output", batch.array().empty() ? "slurm-%j.out" : "slurm-%A_%a.out"));
  batch.set_error(flags.Get("error", batch.output()));
  batch.set_input(flags.Get("input", "/dev/null"));
  const std::string mode =
      absl::AsciiStrToLower(flags.Get("open-mode", "truncate"));
  if (!mode.starts_with('a') && !mode.starts_with('t'))
    return Refusal("--open-mode is append or truncate, not '", Printable(mode),
                   "'");
  batch.set_append(mode.starts_with('a'));
  return flags.Has("signal")
             ? At("--signal", ReadWarning(flags.Get("signal"), batch))
             : absl::OkStatus();
}

// The caller's, and those of Slurm's that do not depend on the attempt.
Variables VariablesFor(const Flags& flags, const Shape& shape,
                       const v1::JobSpec& spec) {
  Variables variables = Exported(flags);
  agent::DropLocal(variables);
  // Those of a job that submits another would mislead it.
  if (variables.contains(kOwnThreads) &&
      variables[kOwnThreads] == variables["OMP_NUM_THREADS"])
    variables.erase("OMP_NUM_THREADS");
  if (!GetEnv("MUSTER_JOB_ID").empty() && GetEnv("SLURM_JOB_ID").empty()) {
    for (const char* name : {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK", "RANK",
                             "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"})
      variables.erase(name);
  }
  std::erase_if(variables, [](const auto& entry) {
    return entry.first.starts_with("SLURM");
  });
  const auto set = [&](std::initializer_list<const char*> names,
                       const std::string& value) {
    for (const char* name : names)
      variables[absl::StrCat("SLURM_", name)] = value;
  };
  set({"JOB_NAME"}, spec.name());
  set({"JOB_NUM_NODES", "NNODES"}, absl::StrCat(shape.tasks.size()));
  if (shape.names_tasks)
    set({"NTASKS", "NPROCS"},
        absl::StrCat(std::reduce(shape.tasks.begin(), shape.tasks.end())));
  set({"TASKS_PER_NODE"}, RunLengths(shape.tasks));
  set({"JOB_CPUS_PER_NODE"}, RunLengths(shape.cpus));
  set({"CPUS_ON_NODE"}, absl::StrCat(shape.cpus.front()));
  set({"JOB_PARTITION"}, spec.queue().empty() ? "default" : spec.queue());
  set({"SUBMIT_DIR"}, Absolute("."));
  set({"SUBMIT_HOST"}, HostName());
  set({"CLUSTER_NAME"}, "muster");
  if (flags.Get("export", "ALL") != "ALL")
    set({"EXPORT_ENV"}, flags.Get("export"));
  variables["ENVIRONMENT"] = "BATCH";
  for (const std::string_view option :
       {"ntasks-per-node", "ntasks-per-gpu", "cpus-per-task", "cpus-per-gpu",
        "gpus", "gpus-per-node", "gpus-per-task", "gpu-bind", "distribution"}) {
    if (flags.Has(option))
      set({absl::StrReplaceAll(absl::AsciiStrToUpper(option), {{"-", "_"}})
               .c_str()},
          flags.Get(option));
  }
  for (const auto& [option, name] : {std::pair("account", "JOB_ACCOUNT"),
                                     {"qos", "JOB_QOS"},
                                     {"dependency", "JOB_DEPENDENCY"},
                                     {"constraint", "JOB_CONSTRAINTS"}}) {
    if (flags.Has(option)) set({name}, flags.Get(option));
  }
  for (const auto& [option, name] : {std::pair("mem", "MEM_PER_NODE"),
                                     {"mem-per-cpu", "MEM_PER_CPU"},
                                     {"mem-per-gpu", "MEM_PER_GPU"}}) {
    if (flags.Has(option))
      set({name},
          absl::StrCat(ParseMemory(flags.Get(option)).value_or(0) / kMiB));
  }
  return variables;
}

// The caller's variables may hold any credential, so all of them are secret.
void MoveToSecrets(steps::v1::Batch& batch, v1::JobSecrets& secrets) {
  steps::v1::Batch secret;
  secret.mutable_environment()->Swap(batch.mutable_environment());
  secret.mutable_key()->swap(*batch.mutable_key());
  secret.set_certificate(
      batch.certificate());  // The remote shell reads no more.
  secrets.set_attachment(secret.SerializeAsString());
  for (const auto& [name, value] : VariablesOf(secret.environment())) {
    if (LooksLikeCredential(name, value) && !name.starts_with("BASH_FUNC_") &&
        secrets.masked_size() < kMaxSecrets)
      secrets.add_masked(value);
  }
}

void ApplyShape(const Shape& shape, v1::JobSpec& spec) {
  spec.set_nodes(static_cast<int>(shape.tasks.size()));
  spec.set_gpus(shape.gpus);
  spec.set_gpu_model(shape.gpu_model);
  spec.set_cpus(shape.takes_default_cpus ? 0 : shape.cpus.front());
  spec.set_memory_bytes(shape.memory_bytes_per_node);
  spec.set_ports(1);
}

void WarnOfNoMail(std::string_view cause) {
  cli::Note(absl::StrCat("warning: no mail will be sent: ", cause));
}

void ApplyMailFlags(const Flags& flags, v1::JobSpec& spec) {
  std::set<std::string> events;
  for (std::string type : flags.List("mail-type")) {
    absl::AsciiStrToLower(&type);
    if (type == "begin" || type == "all") events.insert("start");
    if (type == "end" || type == "all") events.insert("end");
    if (type == "fail" || type == "time_limit") events.insert("fail");
  }
  if (flags.Has("mail-type") && events.empty()) return;
  if (!flags.Has("mail-user") && !events.empty())
    return WarnOfNoMail("--mail-type needs an address in --mail-user");
  for (const std::string& address : flags.List("mail-user")) {
    if (const absl::Status checked = CheckMailAddress(address); !checked.ok()) {
      WarnOfNoMail(absl::StrCat("--mail-user: ", checked.message()));
      continue;
    }
    spec.add_notify(address);
    spec.mutable_notify_on()->Assign(events.begin(), events.end());
  }
}

// What the least of the nodes that it might get has.
int CpusOfAWholeNode(const Shape& shape, std::span<const v1::Node> nodes) {
  int least = 0;
  for (const v1::Node& node : nodes) {
    const auto cpus = static_cast<int>(node.cpus());
    if (cpus >= shape.cpus.front() && (least == 0 || cpus < least))
      least = cpus;
  }
  return std::max(least, shape.cpus.front());
}

}  // namespace

std::string Recorded(const v1::JobSpec& spec, std::string_view name,
                     std::string_view fallback) {
  const auto found =
      spec.env().find(kRecordPrefix + absl::AsciiStrToUpper(name));
  return found == spec.env().end() ? std::string(fallback) : found->second;
}

absl::Status CheckFlagsSuitScript(const cli::JobFlags& flags,
                                  bool allow_array) {
  for (const std::string name :
       {"nodes", "gpus", "ddp", "procs-per-node", "array", "ports",
        "tensorflow", "mpi", "image", "mount", "conda", "uv", "pixi"}) {
    if (flags.Has(name) && (name != "array" || !allow_array))
      return absl::InvalidArgumentError(absl::StrCat(
          "--", name,
          " does not go with a Slurm script; change its #SBATCH lines, or give "
          "Slurm's options to sbatch, which is in `muster slurm-path`"));
  }
  return absl::OkStatus();
}

absl::StatusOr<BatchJob> MakeBatchJob(const Script& script,
                                      const cli::Client& client) {
  ClusterContext around = {&client};
  ASSIGN_OR_RETURN(around.nodes, client.ListPossibleNodes());
  ASSIGN_OR_RETURN(around.queues, client.ListQueues());
  return MakeBatchJob(script, around);
}

absl::StatusOr<BatchJob> MakeBatchJob(const Script& script,
                                      const ClusterContext& around) {
  const Flags& flags = script.flags;
  BatchJob job = {.script = script.text};
  v1::JobSpec& spec = job.request.spec;
  steps::v1::Batch& batch = job.batch;
  const std::string file_name = Path(script.path).filename();
  spec.set_name(
      Printable(flags.Get("job-name", flags.Has("wrap")   ? "wrap"
                                      : file_name.empty() ? "sbatch"
                                                          : file_name)));
  // The words after these two are for people to read.
  for (const char* word : {"muster-slurm", "job"}) spec.add_command(word);
  if (!script.path.empty())
    spec.add_command(Printable(
        script.text.empty() ? script.path : Absolute(script.path).native()));
  for (const std::string& word : script.arguments)
    spec.add_command(Printable(word));
  *spec.mutable_grace() = ToMessage(kSlurmsGrace);

  ASSIGN_OR_RETURN(Shape shape, ShapeOf(flags, around.nodes));
  ApplyShape(shape, spec);
  if (flags.Has("exclusive"))
    std::ranges::fill(shape.cpus, CpusOfAWholeNode(shape, around.nodes));
  RETURN_IF_ERROR(ApplyPlacementFlags(flags, around, spec));
  ApplyMailFlags(flags, spec);
  ASSIGN_OR_RETURN(const Container container, ContainerOf(flags));
  spec.set_image(container.image);
  spec.mutable_mounts()->Assign(container.mounts.begin(),
                                container.mounts.end());
  const absl::StatusOr<absl::Duration> limit =
      ParseTimeLimit(flags.Get("time", "0"));
  RETURN_IF_ERROR(At("--time", limit.status()));
  if (*limit > absl::ZeroDuration())
    *spec.mutable_time_limit() = ToMessage(*limit);
  if (flags.Has("array")) {
    const absl::StatusOr<std::string> array = RisingArray(flags.Get("array"));
    RETURN_IF_ERROR(At("--array", array.status()));
    spec.set_array(*array);
    batch.set_array(*array);
  }
  job.request.in_place = !flags.Has("snapshot");
  job.request.code = Absolute(flags.Get("chdir", "."));

  batch.set_format_version(kBatchFormatVersion);
  batch.set_has_script(!script.text.empty());
  batch.mutable_arguments()->Assign(script.arguments.begin(),
                                    script.arguments.end());
  batch.mutable_tasks()->Assign(shape.tasks.begin(), shape.tasks.end());
  batch.set_cpus_per_node(shape.cpus.front());
  batch.set_gpus(shape.gpus);
  RETURN_IF_ERROR(ReadFilesAndSignal(flags, batch));
  ASSIGN_OR_RETURN(*batch.mutable_inheritance(), OwnInheritance(flags));
  for (const std::string& entry : EntriesOf(VariablesFor(flags, shape, spec)))
    batch.add_environment(entry);
  const auto record = [&](std::string_view name, const std::string& value) {
    if (!value.empty())
      (*spec.mutable_env())[kRecordPrefix + absl::AsciiStrToUpper(name)] =
          Printable(value);
  };
  record("output", batch.output());
  record("error", batch.error());
  record("image", container.image);
  record("image_directory", container.directory);
  record("tasks",
         absl::StrCat(std::reduce(shape.tasks.begin(), shape.tasks.end())));
  record("cpus_per_task", flags.Get("cpus-per-task"));
  for (const char* option : {"account", "qos", "comment"})
    record(option, flags.Get(option));
  return job;
}

absl::StatusOr<std::map<std::string, std::string>> CompleteBatchJob(
    BatchJob& job) {
  cli::JobRequest& request = job.request;
  RETURN_IF_ERROR(cli::Complete(request));
  if (request.in_place) request.spec.set_in_place_directory(request.code);
  // The script finds its own Python, and `muster-slurm` must be the node's.
  request.spec.clear_python_environment();
  request.spec.clear_search_path();
  RETURN_IF_ERROR(AddJobKey(job.batch));
  if (job.batch.inheritance().has_umask())
    request.spec.set_umask(job.batch.inheritance().umask());
  MoveToSecrets(job.batch, *request.spec.mutable_own_secrets());
  return std::map<std::string, std::string>{
      {"batch", job.batch.SerializeAsString()}, {"script", job.script}};
}

absl::StatusOr<v1::Job> SubmitBatchJob(const cli::Client& client,
                                       BatchJob job) {
  cli::JobRequest& request = job.request;
  ASSIGN_OR_RETURN(const auto batch_files, CompleteBatchJob(job));
  ASSIGN_OR_RETURN(cli::JobFiles files, cli::SelectFiles(request));

  std::error_code error;
  const Path folder = std::filesystem::temp_directory_path(error) /
                      ("muster-batch-" + RandomHex(8));
  RETURN_IF_ERROR(MakeDirectories(folder));
  const absl::Cleanup remove = [&] { RemoveTree(folder).IgnoreError(); };
  std::vector<LocalFile> parts;
  for (const auto& [name, content] : batch_files) {
    RETURN_IF_ERROR(
        ReplaceFile(folder / name, content, Durability::kSurvivesProcess));
    chmod((folder / name).c_str(), 0700);
    ASSIGN_OR_RETURN(parts.emplace_back(), Inspect(folder / name, name));
  }
  ASSIGN_OR_RETURN(const LocalTree tree, HashTree(std::move(parts)));
  RETURN_IF_ERROR(client.Upload(tree, nullptr));
  (*request.spec.mutable_inputs())[kBatchInput].set_digest(tree.digest);
  absl::StatusOr<v1::Job> submitted =
      cli::UploadAndSubmit(client, request.spec, files);
  // A script that asks for mail runs on a cluster that sends none.
  if (std::string_view cause = submitted.status().message();
      absl::ConsumePrefix(&cause, "notify: ") &&
      std::ranges::none_of(request.spec.notify(), IsWebhook)) {
    WarnOfNoMail(absl::StrCat("--mail-user: ", cause));
    request.spec.clear_notify();
    request.spec.clear_notify_on();
    return cli::UploadAndSubmit(client, request.spec, std::move(files));
  }
  return submitted;
}

}  // namespace muster::slurm
