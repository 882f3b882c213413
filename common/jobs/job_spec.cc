#include "common/jobs/job_spec.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/array_shape.h"
#include "common/base/file.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "common/jobs/default_name.h"
#include "common/jobs/mount.h"
#include "common/jobs/notify_address.h"
#include "common/jobs/option_table.h"
#include "common/jobs/param_spec.h"
#include "common/jobs/timetable.h"
#include "common/rpc/time_messages.h"
#include "common/s3/s3.h"

namespace muster {
namespace {

constexpr size_t kMaxLabelBytes = 256;
constexpr int64_t kMaxSpecBytes = kMiB;
constexpr size_t kMaxNoteBytes = 4096;
constexpr int kMaxTags = 32;
constexpr int kMaxNotified = 8;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckSchedule(const v1::JobSpec& spec) {
  if (spec.every().empty())
    return spec.time_zone().empty()
               ? absl::OkStatus()
               : InvalidField("time_zone", "goes with --every; leave it out");
  if (spec.interactive() || spec.has_sweep() || spec.resume_from() != 0)
    return InvalidField("every",
                        "cannot go with a shell, a sweep, or resuming a job");
  return Timetable::Parse(spec.every(), spec.time_zone()).status();
}

absl::Status CheckNotices(const v1::JobSpec& spec) {
  if (spec.notify_size() > kMaxNotified)
    return InvalidField("notify", "takes at most ", kMaxNotified, " addresses");
  for (const std::string& address : spec.notify())
    RETURN_IF_ERROR(AtField("notify", IsWebhook(address)
                                          ? CheckWebhook(address)
                                          : CheckMailAddress(address)));
  for (const std::string& event : spec.notify_on()) {
    if (event != "start" && event != "end" && event != "fail" &&
        event != "stall")
      return InvalidField("notify_on", "'", Printable(event.substr(0, 80)),
                          "' is none of start, end, fail and stall; repeat "
                          "the option for each");
  }
  if (spec.notify().empty() && !spec.notify_on().empty())
    return InvalidField("notify_on", "needs --notify, which says whom to tell");
  return absl::OkStatus();
}

bool IsSetByMuster(const v1::JobSpec& spec, std::string_view name) {
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  return is_any({"NODE_RANK", "MUSTER_NUM_NODES", "MUSTER_GPUS",
                 "MUSTER_JOB_ID", "MUSTER_ATTEMPT", "MUSTER_NODE",
                 "MUSTER_OUTPUT_DIR", "MUSTER_CHECKPOINT_DIR",
                 "MUSTER_RESUME_FROM", "MUSTER_EVENTS", "MUSTER_TASK_DIR"}) ||
         (!spec.array().empty() && name == "MUSTER_ARRAY_INDEX") ||
         (spec.tensorflow() && name == "TF_CONFIG") ||
         ((spec.ddp() || spec.procs_per_node() > 0) && !spec.mpi() &&
          is_any({"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"}));
}

absl::Status CheckResources(const v1::JobSpec& spec) {
  if (spec.gpus() != std::floor(spec.gpus()) &&
      (spec.gpus() > 1 || spec.gpus() < 0.001))
    return InvalidField(
        "gpus", spec.gpus(),
        " is neither a whole number nor a share of one GPU, from 0.001 to 1");
  if (spec.gpus() > 0 && std::ceil(spec.gpus()) < spec.nodes()) {
    return InvalidField("gpus", spec.gpus(), " cannot be spread over ",
                        spec.nodes(),
                        " nodes; it counts the GPUs of all nodes together");
  }
  if (spec.memory_bytes() != 0 && spec.memory_bytes() < 4 * kMiB)
    return InvalidField(
        "memory",
        "must be at least 4M, or no process could start; check its "
        "unit");
  return absl::OkStatus();
}

absl::Status CheckMpi(const v1::JobSpec& spec) {
  if (spec.mpi() && (spec.ddp() || spec.tensorflow() || spec.interactive()))
    return InvalidField(
        "mpi",
        "leaves it to mpirun to start the processes, so it cannot go with ",
        spec.ddp()          ? "--ddp"
        : spec.tensorflow() ? "--tensorflow"
                            : "a shell",
        "; leave one out");
  return absl::OkStatus();
}

absl::Status CompleteGpuRange(v1::JobSpec& spec) {
  if (spec.max_gpus() == spec.gpus()) spec.clear_max_gpus();
  if (spec.max_gpus() == 0) return absl::OkStatus();
  const std::string range = absl::StrCat(spec.gpus(), "-", spec.max_gpus());
  if (spec.gpus() < 1 || spec.max_gpus() < 2 * spec.gpus() ||
      spec.max_gpus() > kMaxGpus)
    return InvalidField("gpus", range,
                        " is no range to grow in: a job doubles its GPUs, so "
                        "start at 1 or more and end at twice that or more, as "
                        "in 2-8");
  if (!spec.ddp() || spec.procs_per_node() > 0)
    return InvalidField("gpus", range,
                        " needs one process for each GPU; give --ddp, and no "
                        "--procs-per-node");
  if (spec.no_requeue() || spec.start_over())
    return InvalidField("gpus", range,
                        " restarts the job from its saved files; leave out ",
                        spec.no_requeue() ? "--no-requeue" : "--start-over");
  if (FromMessage(spec.grace()) > kLongestPreemptibleGrace)
    return InvalidField(
        "grace", "is at most ", TypedDuration(kLongestPreemptibleGrace),
        " with a range of GPUs, since others wait that long for the extra "
        "ones; shorten it");
  return absl::OkStatus();
}

absl::Status CheckChoiceOfNodes(const v1::JobSpec& spec) {
  RETURN_IF_ERROR(AtField("queue", CheckPlainName(spec.queue())));
  if (spec.gpu_model().size() > kMaxLabelBytes ||
      spec.gpu_model() != Printable(spec.gpu_model()))
    return InvalidField("gpu_model", "must be plain text of at most ",
                        kMaxLabelBytes, " bytes");
  if (spec.gpus() == 0 &&
      (!spec.gpu_model().empty() || spec.gpu_memory_bytes() > 0))
    return InvalidField(spec.gpu_model().empty() ? "gpu_memory" : "gpu_model",
                        "the job asks for no GPU; say how many with --gpus");
  if (spec.preemptible() &&
      FromMessage(spec.grace()) > kLongestPreemptibleGrace)
    return InvalidField(
        "grace", "is at most ", TypedDuration(kLongestPreemptibleGrace),
        " for a preemptible job, since others wait that long for "
        "its GPUs; shorten it, or give --no-preemptible");
  return absl::OkStatus();
}

absl::Status CompleteLinks(v1::JobSpec& spec) {
  if (spec.no_retry_on_size() > 255)
    return InvalidField("no_retry_on", "takes exit statuses, from 1 to 255");
  if (spec.after_size() > kMaxDependencies)
    return InvalidField("after", "names more than ", kMaxDependencies,
                        " jobs; make them an array, and name that");
  for (v1::Dependency& after : *spec.mutable_after()) {
    if (after.condition() == v1::Dependency::CONDITION_UNSPECIFIED)
      after.set_condition(v1::Dependency::CONDITION_SUCCESS);
    if (!v1::Dependency::Condition_IsValid(after.condition()))
      return InvalidField("after", after.condition(), " is no condition");
  }
  return absl::OkStatus();
}

absl::Status CheckInput(const v1::Input& input) {
  if (!input.dataset().empty())
    RETURN_IF_ERROR(At("a data set's name", CheckPlainName(input.dataset())));
  if (!input.node_path().empty())
    RETURN_IF_ERROR(CheckNodePath(input.node_path()));
  if (!input.bucket_url().empty())
    RETURN_IF_ERROR(S3Url::Parse(input.bucket_url()).status());
  if (input.now() && input.job() <= 0 && input.job_name().empty())
    return Invalid("@now needs the id of a job that has been submitted");
  RETURN_IF_ERROR(At("job_path", CheckArgument(input.job_path())));
  return input.job_path().empty() ? absl::OkStatus()
                                  : ValidatePath(input.job_path());
}

void AwaitSourcesOfInputs(v1::JobSpec& spec) {
  std::set<int64_t> sources;
  for (const auto& [name, input] : spec.inputs()) {
    if (!input.now()) sources.insert(input.job());
  }
  sources.erase(0);
  for (const v1::Dependency& after : spec.after()) sources.erase(after.job());
  for (const int64_t source : sources) {
    v1::Dependency& after = *spec.add_after();
    after.set_job(source);
    after.set_condition(v1::Dependency::CONDITION_SUCCESS);
  }
}

absl::Status CompleteInteractive(v1::JobSpec& spec) {
  if (spec.nodes() > 1 || spec.ddp() || spec.procs_per_node() > 0 ||
      !spec.array().empty() || spec.retries() > 0 || spec.has_hang_timeout())
    return InvalidField(
        "interactive",
        "such a job is one process that runs once, so it takes "
        "none of nodes, ddp, procs_per_node, array, retries and hang_timeout");
  spec.set_no_requeue(true);
  return absl::OkStatus();
}

absl::Status CheckEnvironment(const v1::JobSpec& spec) {
  if (spec.image().size() > PATH_MAX ||
      spec.image() != Printable(spec.image()) || spec.image().starts_with('-'))
    return InvalidField("image", "'", Printable(spec.image().substr(0, 80)),
                        "' names no image; write it like python:3.12");
  if (spec.image().empty() && !spec.mounts().empty())
    return InvalidField("mount",
                        "goes with --image; without one, a job sees all of the "
                        "node's folders");
  for (const std::string& mount : spec.mounts())
    RETURN_IF_ERROR(AtField("mount", Mount::Parse(mount).status()));
  RETURN_IF_ERROR(AtField("conda", CheckArgument(spec.conda_file())));
  RETURN_IF_ERROR(AtField("conda", CheckArgument(spec.conda_text())));
  if (spec.conda_text().empty() && !spec.conda_file().empty())
    return InvalidField("conda", spec.conda_file(),
                        " is empty; list the packages in it");
  if (!spec.uv() && !spec.pixi()) return absl::OkStatus();
  const char* tool = spec.uv() ? "uv" : "pixi";
  if ((spec.uv() && spec.pixi()) || !spec.conda_text().empty())
    return InvalidField(tool, "give only one of --uv, --pixi and --conda");
  if (!spec.in_place_directory().empty())
    return InvalidField(tool, "builds from a snapshot; with --in-place, put `",
                        tool, " run` before the command instead");
  if (spec.uv() && !spec.image().empty())
    return InvalidField("uv",
                        "uses a Python of the node's, which an image lacks; "
                        "put `uv run` before the command instead");
  return absl::OkStatus();
}

absl::Status CheckSecrets(const v1::JobSpec& spec) {
  if (spec.secrets_size() > kMaxSecrets)
    return InvalidField("secret", "a job names at most ", kMaxSecrets);
  for (const std::string& name : spec.secrets()) {
    if (spec.env().contains(name) || IsSetByMuster(spec, name))
      return InvalidField("secret", name, " is set by ",
                          spec.env().contains(name) ? "--env" : "Muster",
                          " too; leave one out");
  }
  return absl::OkStatus();
}

absl::Status CheckFiles(const v1::JobSpec& spec) {
  RETURN_IF_ERROR(
      AtField("in_place", CheckArgument(spec.in_place_directory())));
  if (!spec.in_place_directory().empty() &&
      (!spec.in_place_directory().starts_with('/') ||
       !spec.code_digest().empty())) {
    return InvalidField("in_place_directory",
                        "must be an absolute path, and rules out "
                        "code_digest");
  }
  if (spec.umask() > 0777) return InvalidField("umask", "must be at most 0777");
  if (spec.source_folders_size() > kMaxSourceFolders)
    return InvalidField("source_folders", "has more than ", kMaxSourceFolders);
  for (const auto& [folder, place] : spec.source_folders()) {
    if (!folder.starts_with('/') ||
        Printable(folder + place) != folder + place ||
        (place != "." && !ValidatePath(place).ok()))
      return InvalidField("source_folders",
                          "must lead from absolute paths to places "
                          "in the snapshot");
  }
  std::set<std::string> variables;
  for (const auto& [name, input] : spec.inputs()) {
    RETURN_IF_ERROR(AtField("input", CheckVariableName(name)));
    RETURN_IF_ERROR(At("input " + name,
                       WithDetail(CheckInput(input), kInvalidValue, "input")));
    if (name == "outputs")
      return InvalidField(
          "input", "./outputs is for the job's results; choose another name");
    if (!variables.insert(absl::AsciiStrToUpper(name)).second)
      return InvalidField(
          "input", "two names differ only in the letter case of '", name, "'");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckArgument(std::string_view text) {
  if (IsUtf8(text) && !absl::StrContains(text, '\0')) return absl::OkStatus();
  return Invalid("'", Printable(text.substr(0, 80)),
                 "' must be UTF-8 text without NUL");
}

absl::Status CheckSecretName(std::string_view name) {
  // Not repeated, since it may be the value.
  if (!CheckVariableName(name).ok())
    return Invalid(
        "give only a variable's name, such as HF_TOKEN; its value is taken "
        "from your environment");
  return absl::OkStatus();
}

absl::Status CheckNodePath(std::string_view path) {
  RETURN_IF_ERROR(At("the path", CheckArgument(path)));
  if (path.starts_with('/') && path.size() < PATH_MAX) return absl::OkStatus();
  return Invalid(
      "'", Printable(path.substr(0, 200)),
      "' is no absolute path; name the folder as the nodes see it, from /");
}

absl::Status CompleteJobSpec(v1::JobSpec& spec) {
  if (spec.command().empty() || spec.command(0).empty())
    return InvalidField("command", "is missing; say which program to run");
  for (const std::string& word : spec.command())
    RETURN_IF_ERROR(AtField("command", CheckArgument(word)));
  if (!spec.resume_checkpoint().empty() && spec.resume_from() == 0)
    return InvalidField("resume_checkpoint",
                        "needs resume_from, the job that has it");
  if (spec.start_over() && spec.resume_from() != 0)
    return InvalidField("start_over",
                        "cannot go with resuming a job; leave one out");
  if (spec.name().empty()) {
    const std::string name =
        DefaultName(std::vector(spec.command().begin(), spec.command().end()));
    spec.set_name(name.empty() || name.size() > kMaxLabelBytes ? "job" : name);
  }
  if (spec.queue().empty()) spec.set_queue(kDefaultQueue);
  RETURN_IF_ERROR(CompleteOptions(spec));

  RETURN_IF_ERROR(CompleteParamsAndSweep(spec));
  if (spec.interactive()) RETURN_IF_ERROR(CompleteInteractive(spec));
  AwaitSourcesOfInputs(spec);
  for (const auto& [field, label] :
       {std::pair("name", spec.name()),
        std::pair("experiment", spec.experiment())}) {
    if (label.size() > kMaxLabelBytes)
      return InvalidField(field, "is longer than ", kMaxLabelBytes, " bytes");
  }
  if (spec.note().size() > kMaxNoteBytes)
    return InvalidField("note", "is longer than ", kMaxNoteBytes, " bytes");
  if (spec.tags_size() > kMaxTags)
    return InvalidField("tag", "a job has at most ", kMaxTags);
  for (const auto& [name, value] : spec.env()) {
    if (name.empty() || absl::StrContains(name, '='))
      return InvalidField("env", "'", Printable(name),
                          "' cannot be a variable's name");
    if (name == "CUDA_VISIBLE_DEVICES")
      return InvalidField(
          "env",
          "Muster sets CUDA_VISIBLE_DEVICES to the job's own GPUs; say "
          "how many with --gpus");
    if (IsSetByMuster(spec, name))
      return InvalidField("env", "Muster sets ", name,
                          " for this job; leave it out");
    RETURN_IF_ERROR(
        AtField("env", CheckArgument(absl::StrCat(name, "=", value))));
  }
  RETURN_IF_ERROR(AtField("PATH", CheckArgument(spec.search_path())));
  RETURN_IF_ERROR(
      AtField("python_environment", CheckArgument(spec.python_environment())));
  RETURN_IF_ERROR(CheckResources(spec));
  RETURN_IF_ERROR(CheckMpi(spec));
  RETURN_IF_ERROR(CompleteGpuRange(spec));
  RETURN_IF_ERROR(CheckChoiceOfNodes(spec));
  RETURN_IF_ERROR(CompleteLinks(spec));
  RETURN_IF_ERROR(CheckEnvironment(spec));
  RETURN_IF_ERROR(CheckSecrets(spec));
  RETURN_IF_ERROR(CheckSchedule(spec));
  RETURN_IF_ERROR(CheckNotices(spec));
  RETURN_IF_ERROR(CheckFiles(spec));
  if (std::cmp_greater(spec.ByteSizeLong(), kMaxSpecBytes)) {
    return InvalidField("command", "with the variables it is larger than ",
                        FormatSize(kMaxSpecBytes), "; put the bulk in a file");
  }
  return absl::OkStatus();
}

}  // namespace muster
