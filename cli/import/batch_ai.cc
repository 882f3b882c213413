#include "cli/import/batch_ai.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/submit/job_options.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

// Shares are folders of the snapshot, where inputs also appear.
constexpr char kBatchAiVariables[] =
    R"sh(export AZ_BATCHAI_MOUNT_ROOT=$PWD AZ_BATCHAI_JOB_MOUNT_ROOT=$PWD
export AZ_BATCHAI_TASK_INDEX=${RANK:-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$NODE_RANK}}}
export AZ_BATCHAI_STDOUTERR_DIR=$MUSTER_OUTPUT_DIR
gpus=(${CUDA_VISIBLE_DEVICES//,/ })
export AZ_BATCHAI_NUM_GPUS=${#gpus[@]} AZ_BATCHAI_NUM_GPUS_PER_NODE=${#gpus[@]}
export AZ_BATCHAI_JOB_TEMP=$PWD/.temp-$MUSTER_JOB_ID-$MUSTER_ATTEMPT-$NODE_RANK
export AZ_BATCHAI_JOB_TEMP_DIR=$AZ_BATCHAI_JOB_TEMP
mkdir -p "$AZ_BATCHAI_JOB_TEMP"
)sh";

// As in P1DT2H30M.
absl::StatusOr<absl::Duration> ReadIsoDuration(const Field& field) {
  std::string_view rest = field.Text();
  bool valid = absl::ConsumePrefix(&rest, "P");
  bool in_time = false;
  absl::Duration total;
  while (valid && !rest.empty()) {
    if (absl::ConsumePrefix(&rest, "T")) in_time = true;
    const size_t unit = rest.find_first_of(in_time ? "HMS" : "D");
    double number = 0;
    valid = unit != std::string_view::npos &&
            absl::SimpleAtod(rest.substr(0, unit), &number) && number >= 0 &&
            number < 1e9;
    if (!valid) break;
    total += number * (rest[unit] == 'D'   ? absl::Hours(24)
                       : rest[unit] == 'H' ? absl::Hours(1)
                       : rest[unit] == 'M' ? absl::Minutes(1)
                                           : absl::Seconds(1));
    rest.remove_prefix(unit + 1);
  }
  if (!valid) return field.Error("is no duration; write it like PT2H30M");
  return total;
}

absl::StatusOr<std::string> DirectoryId(const Field& directory) {
  const std::string& id = directory["id"].Text();
  if (id.empty() || id != AsVariableName(id))
    return directory.Error("needs an `id` of letters, digits and underscores");
  return id;
}

// These return lines of bash.
absl::StatusOr<std::string> ExportDirectories(const Field& job, Import& context,
                                              JobRequest& request) {
  std::string lines;
  for (const Field& directory : job["inputDirectories"].items) {
    ASSIGN_OR_RETURN(const std::string id, DirectoryId(directory));
    std::string path = directory["path"].Text();
    if (context.TakeInput(id, id, request))
      path = "$MUSTER_INPUT_" + absl::AsciiStrToUpper(id);
    absl::StrAppend(&lines, "export AZ_BATCHAI_INPUT_", id, "=",
                    WordWithVariables(path), "\n");
  }
  for (const Field& directory : job["outputDirectories"].items) {
    ASSIGN_OR_RETURN(const std::string id, DirectoryId(directory));
    directory.MarkRead();
    absl::StrAppend(&lines, "export AZ_BATCHAI_OUTPUT_", id,
                    "=$MUSTER_OUTPUT_DIR/", id,
                    "\nmkdir -p \"$AZ_BATCHAI_OUTPUT_", id, "\"\n");
    context.Remark(job["outputDirectories"],
                   "each is kept with the job under its id, not on a share; "
                   "fetch them with `muster get`");
  }
  return lines;
}

absl::StatusOr<std::string> ExportBatchAiVariables(const Field& job,
                                                   Import& context,
                                                   v1::JobSpec& spec) {
  std::string lines;
  for (const Field& variable : job["environmentVariables"].items) {
    const std::string& name = variable["name"].Text();
    const std::string& value = variable["value"].Text();
    if (name.empty()) return variable.Error("needs a `name`");
    if (context.given.spec.env().contains(name)) continue;
    if (absl::StrContains(value, "AZ_BATCHAI_") &&
        name == AsVariableName(name)) {
      absl::StrAppend(&lines, "export ", name, "=", WordWithVariables(value),
                      "\n");
    } else {
      (*spec.mutable_env())[name] = value;
    }
  }
  for (const Field& secret : job["secrets"].items) {
    secret.MarkRead();
    const std::string& name = secret["name"].Text();
    if (!context.given.spec.env().contains(name) &&
        std::ranges::count(context.given.spec.secrets(), name) == 0 &&
        context.given.secret_files.empty())
      context.Lack(secret, absl::StrCat("its value is not read from the file; "
                                        "export it, and give --secret ",
                                        name));
  }
  return lines;
}

// Once on each node, while its other processes wait.
std::string PrepareNode(const std::string& line) {
  if (line.empty()) return "";
  return absl::StrCat(
      "if [ \"${LOCAL_RANK:-0}\" = 0 ]; then\nbash -c ", ShellLine({&line, 1}),
      " || exit\nmkdir \"$AZ_BATCHAI_JOB_TEMP/.prepared\"\nfi\n"
      "until [ -d \"$AZ_BATCHAI_JOB_TEMP/.prepared\" ]; do sleep 0.2; done\n");
}

// The same, from the first node, which alone runs an MPI job's script.
std::string PrepareMpiNodes(const std::string& setup, const std::string& line) {
  const std::string on_each =
      absl::StrCat(kSetUpNode, "\n", line.empty() ? ":" : line);
  return absl::StrCat(
      "export AZ_BATCHAI_SETUP=", ShellLine({&setup, 1}),
      "\nexport AZ_BATCHAI_PREPARATION=", ShellLine({&on_each, 1}), R"sh(
export AZ_BATCHAI_MPI_HOST_FILE=$MUSTER_HOSTFILE AZ_BATCH_HOST_LIST=
while read -r host _; do
  AZ_BATCH_HOST_LIST+=${AZ_BATCH_HOST_LIST:+,}$host
done <"$MUSTER_HOSTFILE"
pdsh -N -S -w "$AZ_BATCH_HOST_LIST" 'bash -c "$AZ_BATCHAI_PREPARATION"' || exit
)sh",
      kSetUpNode, "\n");
}

// The first names below a mount root that the script mentions.
std::set<std::string> SharesIn(std::string_view script) {
  constexpr std::string_view kRoot = "_MOUNT_ROOT";
  std::set<std::string> shares;
  for (size_t at = script.find(kRoot); at != std::string_view::npos;
       at = script.find(kRoot)) {
    script.remove_prefix(at + kRoot.size());
    absl::ConsumePrefix(&script, "}");
    absl::ConsumePrefix(&script, "\"");
    if (!absl::ConsumePrefix(&script, "/")) continue;
    const auto end = std::ranges::find_if_not(script, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
    if (end != script.begin()) shares.emplace(script.begin(), end);
  }
  return shares;
}

absl::StatusOr<std::string> MountShares(const Field& job,
                                        std::string_view script,
                                        Import& context, JobRequest& request) {
  const Field& volumes = job["mountVolumes"];
  const std::set<std::string> used = SharesIn(script);
  for (const Field& kind : volumes.items) {
    for (const Field& volume : kind.items) {
      const std::string& path = volume["relativeMountPath"].scalar;
      if (used.contains(path.substr(0, path.find('/')))) volume.MarkRead();
    }
  }
  std::string lines;
  for (const std::string& share : used) {
    const std::string name = AsVariableName(share);
    if (!context.TakeInput(name, name, request)) {
      if (IsDirectory(request.code / share)) continue;
      context.Lack(volumes.present() ? volumes : job,
                   absl::StrCat("the file share ", share,
                                " exists only in Azure; map it to a copy with "
                                "--input ",
                                name, "=DIR, or make the folder ",
                                (request.code / share).native()));
      RETURN_IF_ERROR(SetInput(name, "data:unmapped", request));
    }
    if (name != share)
      absl::StrAppend(&lines, "ln -sT \"$MUSTER_INPUT_",
                      absl::AsciiStrToUpper(name), "\" ./", share,
                      " 2>/dev/null\n");
  }
  return lines;
}

absl::Status ReadBatchAiOptions(const Field& job, Import& context,
                                v1::JobSpec& spec) {
  if (!job["HyperParameters"].items.empty())
    return job["HyperParameters"].Error(
        "is not supported; empty it, and add `parameters` to what --dry-run "
        "prints, for `muster sweep`");
  job["EnableConcurrency"].MarkRead();
  job["IsDistributedEnabled"].MarkRead();
  const Field& count =
      job[job["nodeCount"].present() ? "nodeCount" : "NumberOfVMs"];
  ASSIGN_OR_RETURN(const int nodes, count.Whole(1, kMaxNodes, 1));
  spec.set_nodes(nodes);
  spec.set_experiment(job["experimentName"].Text());
  const Field& registry = job["ImageRegistry"].present()
                              ? job["ImageRegistry"]
                              : job["containerSettings"]["imageSourceRegistry"];
  const std::string& image = registry["image"].Text();
  const std::string_view server = absl::StripSuffix(
      absl::StripPrefix(registry["serverUrl"].Text(), "https://"), "/");
  spec.set_image(image.empty() || image.starts_with(server)
                     ? image
                     : absl::StrCat(server, "/", image));
  if (const Field& limit = job["constraints"]["maxWallClockTime"];
      limit.present()) {
    ASSIGN_OR_RETURN(const absl::Duration time, ReadIsoDuration(limit));
    *spec.mutable_time_limit() = ToMessage(time);
  }
  if (const Field& prefix = job["stdOutErrPathPrefix"]; !prefix.Text().empty())
    context.Remark(
        prefix, "Muster keeps the output itself; read it with `muster logs`");
  job["cluster"].MarkRead();
  if (context.given.spec.gpus() == 0)
    context.Remark(job,
                   "the Batch AI cluster decided the GPUs, so the job gets "
                   "none; ask for them with --gpus N, and choose a queue with "
                   "--queue NAME");
  return absl::OkStatus();
}

}  // namespace

bool IsBatchAiFile(const Field& root) {
  const Field& job = root["properties"].present() ? root["properties"] : root;
  return absl::StrContainsIgnoreCase(root["$schema"].Text(), "batchai") ||
         job["nodeCount"].present() || job["ToolType"].present() ||
         job["stdOutErrPathPrefix"].present();
}

absl::StatusOr<JobRequest> ReadBatchAiJob(const Field& root, Import& context) {
  const Field& job = root["properties"].present() ? root["properties"] : root;
  JobRequest request;
  v1::JobSpec& spec = request.spec;
  request.code = context.given.code.empty() ? root.Locate(".")
                                            : Absolute(context.given.code);
  spec.set_name(root["name"].present() ? root["name"].Text()
                                       : Path(root.file).stem().native());
  RETURN_IF_ERROR(ReadBatchAiOptions(job, context, spec));
  ASSIGN_OR_RETURN(const std::string directories,
                   ExportDirectories(job, context, request));
  ASSIGN_OR_RETURN(const std::string variables,
                   ExportBatchAiVariables(job, context, spec));
  ASSIGN_OR_RETURN(const std::string start, StartToolkit(job, context, spec));
  const Field& given = job["jobPreparation"];
  const std::string& preparation =
      given.is_text() ? given.Text() : given["commandLine"].Text();
  if (absl::StrContains(preparation, "apt install") ||
      absl::StrContains(preparation, "apt-get "))
    context.Remark(given,
                   "a job is not root, so apt cannot install; name an "
                   "environment that has "
                   "those packages with --image REF or --conda FILE");
  ASSIGN_OR_RETURN(
      const std::string mounts,
      MountShares(
          job, absl::StrCat(directories, variables, preparation, "\n", start),
          context, request));
  const std::string setup =
      absl::StrCat(kBatchAiVariables, mounts, directories, variables);
  SetBashLine((spec.mpi() ? PrepareMpiNodes(setup, preparation)
                          : setup + PrepareNode(preparation)) +
                  start,
              spec);
  return request;
}

}  // namespace muster::cli
