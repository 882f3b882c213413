#include "cli/slurm/allocation.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/values.h"
#include "common/base/account.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"

namespace muster::slurm {
namespace {

std::string BatchFolder() {
  return GetEnv(("MUSTER_INPUT_" + absl::AsciiStrToUpper(kBatchInput)).c_str());
}

int64_t NumberIn(const char* variable) {
  int64_t number = 0;
  return absl::SimpleAtoi(GetEnv(variable), &number) ? number : 0;
}

std::string HostListOf(const Allocation& allocation) {
  std::vector<std::string> hosts;
  hosts.reserve(allocation.nodes.size());
  for (int node = 0; node < allocation.size(); ++node)
    hosts.push_back(
        HostOfNode(allocation.nodes[node], allocation.addresses[node], node));
  return hosts == allocation.nodes ? CompressHosts(hosts)
                                   : absl::StrJoin(hosts, ",");
}

// As with Pyxis, the image says where programs and libraries are.
void TakeImagesVariables(Variables& variables) {
  Variables own = agent::OwnVariables();
  for (const char* name :
       {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK", "OMP_NUM_THREADS"})
    own.erase(name);
  for (const char* name :
       {"PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "CONDA_PREFIX", "VIRTUAL_ENV"})
    variables.erase(name);
  variables.merge(own);
}

// Empty for a job that is no element of one.
Variables ArrayVariables(const steps::v1::Batch& batch) {
  const absl::StatusOr<ArrayShape> array = ArrayShape::Parse(batch.array());
  if (!array.ok() || GetEnv("MUSTER_ARRAY_INDEX").empty()) return {};
  const int last = array->size() - 1;
  const int step = last == 0 ? 1 : array->IndexAt(1) - array->IndexAt(0);
  return {{"SLURM_ARRAY_JOB_ID", GetEnv("MUSTER_ARRAY_ID")},
          {"SLURM_ARRAY_TASK_ID", GetEnv("MUSTER_ARRAY_INDEX")},
          {"SLURM_ARRAY_TASK_COUNT", absl::StrCat(array->size())},
          {"SLURM_ARRAY_TASK_MIN", absl::StrCat(array->IndexAt(0))},
          {"SLURM_ARRAY_TASK_MAX", absl::StrCat(array->IndexAt(last))},
          {"SLURM_ARRAY_TASK_STEP",
           absl::StrCat(absl::StrContains(batch.array(), ',') ? 1 : step)}};
}

}  // namespace

std::string Allocation::Recorded(std::string_view name) {
  return GetEnv((kRecordPrefix + absl::AsciiStrToUpper(name)).c_str());
}

bool Allocation::IsInside() { return !BatchFolder().empty(); }

absl::StatusOr<Allocation> Allocation::Find() {
  if (!IsInside())
    return absl::FailedPreconditionError(
        "this is not a job that sbatch or srun made");
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(Path(BatchFolder()) / "batch", 64 * kMiB));
  steps::v1::Batch batch;
  if (!batch.ParseFromString(bytes) ||
      batch.format_version() != kBatchFormatVersion)
    return absl::FailedPreconditionError(
        "a newer sbatch made this job; upgrade Muster on this node");
  ASSIGN_OR_RETURN(JobNodes nodes, JobNodes::Find(std::move(batch)));
  Allocation allocation = {std::move(nodes), Path(BatchFolder()) / "script"};
  if (allocation.size() != allocation.batch.tasks_size() ||
      NumberIn("LOCAL_WORLD_SIZE") > 1)
    return absl::FailedPreconditionError(
        "the job's nodes or processes are not those that its script asked for; "
        "submit the script again with other #SBATCH options");
  return allocation;
}

Variables Allocation::ScriptVariables() const {
  Variables variables = VariablesOf(batch.environment());
  const std::string given = GetEnv("MUSTER_ENV_NAMES");
  for (const std::string& name :
       std::vector<std::string>(absl::StrSplit(given, ',', absl::SkipEmpty())))
    variables[name] = GetEnv(name.c_str());
  if (!Recorded("image").empty()) TakeImagesVariables(variables);
  Localise(variables);
  variables.merge(
      agent::MpiDefaults(geteuid() == 0, addresses.front().IsLoopback()));
  variables.merge(ArrayVariables(batch));
  const std::string hosts = HostListOf(*this);
  const std::string gpus = GetEnv("CUDA_VISIBLE_DEVICES");
  const std::string folder = Absolute(".");
  variables["PWD"] = folder;
  if (Absolute(GetEnv("MUSTER_OUTPUT_DIR")).parent_path() == folder)
    variables["SLURM_SUBMIT_DIR"] = folder;  // A snapshot.
  variables.insert(
      {{"SLURM_JOB_ID", GetEnv("MUSTER_JOB_ID")},
       {"SLURM_JOBID", GetEnv("MUSTER_JOB_ID")},
       {"SLURM_JOB_NODELIST", hosts},
       {"SLURM_NODELIST", hosts},
       {"SLURMD_NODENAME", ExpandHosts(hosts).value_or(nodes).front()},
       {"SLURM_JOB_USER", GetEnv("USER")},
       {"SLURM_JOB_UID", absl::StrCat(getuid())},
       {"SLURM_JOB_GID", absl::StrCat(getgid())},
       {"SLURM_NODEID", "0"},
       {"SLURM_PROCID", "0"},
       {"SLURM_LOCALID", "0"},
       {"SLURM_GTIDS", "0"}});
  // Slurm would keep the script to its CPUs, and this does as much.
  if (!variables.contains("OMP_NUM_THREADS"))
    variables["OMP_NUM_THREADS"] = variables[kOwnThreads] =
        GetEnv("OMP_NUM_THREADS");
  if (!gpus.empty())
    variables.insert({{"SLURM_JOB_GPUS", gpus},
                      {"SLURM_GPUS_ON_NODE",
                       absl::StrCat(std::ranges::count(gpus, ',') + 1)}});
  if (const int64_t restarts = NumberIn("MUSTER_ATTEMPT") - 1; restarts > 0)
    variables["SLURM_RESTART_COUNT"] = absl::StrCat(restarts);
  return variables;
}

std::map<char, std::string> Allocation::PatternValues() const {
  const std::string id = GetEnv("MUSTER_JOB_ID");
  const bool in_array = !GetEnv("MUSTER_ARRAY_INDEX").empty();
  return {{'j', id},
          {'J', id},
          {'A', in_array ? GetEnv("MUSTER_ARRAY_ID") : id},
          {'a', in_array ? GetEnv("MUSTER_ARRAY_INDEX")
                         : "4294967294"},  // As Slurm has it.
          {'x', VariablesOf(batch.environment())["SLURM_JOB_NAME"]},
          {'u', CurrentAccount().name},
          {'N', nodes.front()},
          {'n', "0"},
          {'t', "0"},
          {'s', "batch"}};
}

void SignalEverywhere(const Allocation& allocation,
                      const steps::v1::SignalRequest& request) {
  for (int node = 0; node < (request.tasks() ? allocation.size() : 1); ++node) {
    const auto call = PatientCall();
    call->set_deadline(DeadlineIn(absl::Seconds(5)));
    steps::v1::SignalResponse response;
    allocation.Reach(node)->Signal(call.get(), request, &response);
  }
}

}  // namespace muster::slurm
