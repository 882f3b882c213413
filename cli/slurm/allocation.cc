#include "cli/slurm/allocation.h"

#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/job_key.h"
#include "cli/slurm/values.h"
#include "common/base/account.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace muster::slurm {
namespace {

std::string BatchFolder() {
  return GetEnv(("MUSTER_INPUT_" + absl::AsciiStrToUpper(kBatchInput)).c_str());
}

int64_t NumberIn(const char* variable) {
  int64_t number = 0;
  return absl::SimpleAtoi(GetEnv(variable), &number) ? number : 0;
}

bool Resolves(const std::string& name, const std::string& address) {
  if (name == address) return true;
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, nullptr, &found) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text = {};
    getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(),
                nullptr, 0, NI_NUMERICHOST);
    if (address == text.data()) return true;
  }
  return false;
}

// Names that resolve, one for each node. The nodes of a local cluster share a
// machine, so they get an address of its loopback each.
std::string HostListOf(const Allocation& allocation) {
  std::vector<std::string> hosts;
  bool all_named = true;
  for (int node = 0; node < allocation.size(); ++node) {
    const Address& address = allocation.addresses[node];
    const bool named =
        !address.IsLoopback() && Resolves(allocation.nodes[node], address.host);
    all_named &= named;
    hosts.push_back(named                  ? allocation.nodes[node]
                    : address.IsLoopback() ? absl::StrCat("127.0.", node / 250,
                                                          ".", 1 + (node % 250))
                                           : address.host);
  }
  return all_named ? CompressHosts(hosts) : absl::StrJoin(hosts, ",");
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

bool Allocation::IsInside() { return !BatchFolder().empty(); }

absl::StatusOr<Allocation> Allocation::Find() {
  if (!IsInside())
    return absl::FailedPreconditionError(
        "this is not a job that sbatch or srun made");
  Allocation allocation = {.script = Path(BatchFolder()) / "script"};
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(Path(BatchFolder()) / "batch", 64 * kMiB));
  // Serialized messages merge when they are joined.
  const std::string secret =
      ReadFile(Path(GetEnv("MUSTER_TASK_DIR")) / kSecretAttachmentFile,
               64 * kMiB)
          .value_or("");
  if (!allocation.batch.ParseFromString(bytes + secret) ||
      allocation.batch.format_version() != kBatchFormatVersion)
    return absl::FailedPreconditionError(
        "a newer sbatch made this job; upgrade Muster on this node");
  allocation.nodes =
      absl::StrSplit(GetEnv("MUSTER_NODES"), ',', absl::SkipEmpty());
  for (const std::string_view address :
       absl::StrSplit(GetEnv("MUSTER_ADDRESSES"), ',', absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(allocation.addresses.emplace_back(),
                     Address::Parse(address));
  }
  if (allocation.size() != allocation.batch.tasks_size() ||
      allocation.addresses.size() != allocation.nodes.size() ||
      NumberIn("LOCAL_WORLD_SIZE") > 1)
    return absl::FailedPreconditionError(
        "the job's nodes or processes are not those that its script asked for; "
        "submit the script again with other #SBATCH options");
  return allocation;
}

std::unique_ptr<steps::v1::StepService::Stub> Allocation::Reach(
    int node) const {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kStepsHostName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  return steps::v1::StepService::NewStub(grpc::CreateCustomChannel(
      addresses[node].ToString(),
      grpc::SslCredentials(
          {batch.certificate(), batch.key(), batch.certificate()}),
      arguments));
}

Variables Allocation::ScriptVariables() const {
  Variables variables = VariablesOf(batch.environment());
  const std::string given = GetEnv("MUSTER_ENV_NAMES");
  for (const std::string& name :
       std::vector<std::string>(absl::StrSplit(given, ',', absl::SkipEmpty())))
    variables[name] = GetEnv(name.c_str());
  Localise(variables);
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

std::unique_ptr<grpc::ClientContext> PatientCall() {
  auto call = std::make_unique<grpc::ClientContext>();
  call->set_wait_for_ready(true);
  return call;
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
